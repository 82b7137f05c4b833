"""Distance covariance on 10,000 rows."""

from collections.abc import Iterator

import numpy as np

from scripts.bench.timing import Row, in_fresh_process, timed


def _data() -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    z = rng.standard_normal((10_000, 8), dtype=np.float32)
    return z, z[:, :2] ** 2 + rng.standard_normal((len(z), 2), dtype=np.float32)


def ours(double: bool = False) -> tuple[float, float]:
    import torch

    from rgm_sdrl.measures import distance_covariance

    z, y = (torch.from_numpy(part).to(torch.float64 if double else torch.float32) for part in _data())

    def value_and_gradient() -> float:
        value = distance_covariance(z.requires_grad_(), y)
        value.backward()
        return value.item()

    return timed(value_and_gradient)


def peer() -> tuple[float, float]:
    import dcor

    z, y = _data()
    dcor.u_distance_covariance_sqr(z[:50], y[:50])
    return timed(lambda: float(dcor.u_distance_covariance_sqr(z, y)))


def dcov(device: str) -> Iterator[Row]:
    ((mine, value), memory), ((theirs, expected), their_memory) = (
        in_fresh_process(__name__, c) for c in ("ours()", "peer()")
    )
    quality = f"in float32, {value:.5f} against {expected:.5f} (ours in float64: {ours(double=True)[1]:.5f})"
    quality += f"; peak {memory:.2f} GB against {their_memory:.1f} GB"
    yield Row("Distance covariance and gradient, n = 10,000", "dcor, value only", mine, theirs, quality)
