"""The sizes of a normalizing flow. `rgm_sdrl.flows` builds it, once the table's columns are known."""

from dataclasses import dataclass

from rgm_sdrl.errors import check_count


@dataclass(frozen=True)
class Flow:
    """As the sampler's `network`, this asks for the flow, and sets its sizes. Those left as None suit the table.

    Parameters:
        embedding: Each column adds a vector of this width to a running sum.
        hidden: The number of units through which the next column reads that sum.
        bins: The number of bins of a numeric column's spline.

    Examples:
        >>> import torch
        >>> from rgm_sdrl import RGMSampler, Trainer
        >>> sampler = RGMSampler(network=Flow(embedding=8), trainer=Trainer(steps=5))
        >>> sampler.fit(torch.rand(50, 3)).sample(2).shape
        (2, 3)
    """

    embedding: int | None = None
    hidden: int | None = None
    bins: int = 12

    def __post_init__(self) -> None:
        for name in ("embedding", "hidden", "bins"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), 2)
