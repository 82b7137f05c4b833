"""The box of real numbers that a torch distribution fills.

torch's own `support` is too wide for a transformed distribution, where it is the last transform's range. For a
mixture it holds a box for each component. Boxes here are `[2, *shape of a draw]`, with infinity for no bound.
"""

import numpy as np
import torch
from torch import Tensor, distributions
from torch.distributions import Distribution, Transform, TransformedDistribution, constraints, transforms

from rgm_sdrl.errors import InputError
from rgm_sdrl.inference.simulator import global_seeds

_BOXES = (
    *(type(constraints.real), constraints.interval, constraints.half_open_interval),
    *(constraints.greater_than, constraints.greater_than_eq, constraints.less_than),
)
#: These move each number by itself, even where they count several as one event.
_BY_ELEMENT = (transforms.AffineTransform, transforms.ReshapeTransform)
CHECKED_DRAWS = 1000


def not_a_box(what: object) -> InputError:
    return InputError(f"the prior's support must be a box of real numbers, not {what}; transform its parameters")


def sample_of(distribution: Distribution, count: int) -> Tensor:
    try:
        return distribution.sample((count,))
    except NotImplementedError as error:
        name = type(distribution).__name__
        raise InputError(f"the prior {name} cannot be drawn from; give it a method sample, or use bounds") from error


def _stated(constraint: object, like: Tensor) -> Tensor | None:
    """None for a constraint that is no box."""
    while hasattr(constraint, "base_constraint"):
        constraint = constraint.base_constraint
    if not isinstance(constraint, _BOXES):
        return None
    ends = getattr(constraint, "lower_bound", -np.inf), getattr(constraint, "upper_bound", np.inf)
    return torch.stack([torch.as_tensor(end, dtype=like.dtype, device=like.device).expand_as(like) for end in ends])


def _image(box: Tensor, transform: Transform) -> Tensor:
    if isinstance(transform, transforms.ComposeTransform):
        for part in transform.parts:
            box = _image(box, part)
        return box
    if isinstance(transform, transforms.IndependentTransform):
        return _image(box, transform.base_transform)
    ends = torch.stack([transform(end) for end in box])
    domain = _stated(transform.domain, box[0])
    if domain is not None and torch.equal(domain, box):
        codomain = _stated(transform.codomain, ends[0])
        if codomain is None:
            raise not_a_box(transform.codomain)
        return codomain
    # A continuous bijection of one number is monotonic, so it takes an interval's ends to those of its image.
    is_by_element = transform.domain.event_dim == 0 or isinstance(transform, _BY_ELEMENT)
    if not (transform.bijective and is_by_element) or ends.isnan().any():
        raise not_a_box(f"what {type(transform).__name__} makes of one")
    return ends.sort(0).values


def _is_covered(box: Tensor, parts: Tensor) -> bool:
    """Whether the boxes `[parts, 2, parameters]` leave no gap in `box`."""
    parts = parts[((parts[:, 0] < box[1]) & (parts[:, 1] > box[0])).all(1)]
    if not len(parts):
        return False
    for end, place in ((parts[0] > box[0]) & (parts[0] < box[1])).nonzero()[:1]:
        below, above = box.clone(), box.clone()
        below[1, place] = above[0, place] = parts[0, end, place]
        return _is_covered(below, parts) and _is_covered(above, parts)
    return True


def _of_mixture(mixture: distributions.MixtureSameFamily) -> Tensor:
    weights = mixture.mixture_distribution.probs.expand(mixture.component_distribution.batch_shape)
    weights = weights.reshape(-1, weights.shape[-1])
    components = _box(mixture.component_distribution).reshape(2, *weights.shape, -1).movedim(0, 2)
    boxes = []
    for parts, shares in zip(components, weights):
        parts = parts[shares > 0]
        boxes.append(torch.stack([parts[:, 0].amin(0), parts[:, 1].amax(0)]))
        if not _is_covered(boxes[-1], parts):
            raise not_a_box("a mixture with gaps")
    return torch.stack(boxes, 1).reshape(2, *mixture.batch_shape, *mixture.event_shape)


def points_of_box(draws: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A box holds any mix of its points' coordinates, and any point between two of them."""
    mixed = rng.permuted(draws, axis=0)
    return np.concatenate([mixed, (draws + mixed) / 2])


def _check_density(distribution: Distribution, draws: Tensor) -> None:
    """For a user's own class."""
    points = torch.from_numpy(points_of_box(draws.cpu().numpy(), np.random.default_rng(0))).to(draws)
    try:
        has_gaps = distribution.log_prob(points).isneginf().any()
    except NotImplementedError:
        return
    if has_gaps:
        raise not_a_box(f"that of {type(distribution).__name__}, whose density is 0 in parts of its box")


def _box(distribution: Distribution) -> Tensor:
    # A subclass that states a support of its own, as LogNormal does, is taken at its word.
    support = type(distribution).support
    if isinstance(distribution, distributions.Independent) and support is distributions.Independent.support:
        return _box(distribution.base_dist)
    if isinstance(distribution, distributions.MixtureSameFamily):
        return _of_mixture(distribution)
    if isinstance(distribution, TransformedDistribution) and support is TransformedDistribution.support:
        return _image(_box(distribution.base_dist), transforms.ComposeTransform(distribution.transforms))
    try:
        constraint = distribution.support
    except NotImplementedError:
        constraint = None
    if constraint is None:
        raise InputError(
            f"the prior {type(distribution).__name__} states no support; "
            "give it one, such as support = torch.distributions.constraints.interval(0, 1)"
        )
    draws = sample_of(distribution, CHECKED_DRAWS)
    box = _stated(constraint, draws[0])
    if box is None:
        raise not_a_box(constraint)
    if not type(distribution).__module__.startswith("torch."):
        _check_density(distribution, draws)
    return box


@torch.no_grad()
def support_of(distribution: Distribution) -> np.ndarray:
    """`[2, parameters]`. It is found in the distribution's own precision, so that no draw is rounded beyond it."""
    with global_seeds(0):
        return _box(distribution).reshape(2, -1).cpu().double().numpy()
