"""A few weighted points that stand for a cloud."""

import warnings
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits
from torch import Tensor

from rgm_sdrl.rgm.clouds import Cloud

_LANDMARKS = 40


@dataclass
class Landmarks:
    #: The centres of k-means, in float64, and the share of the cloud that each stands for.
    points: Tensor
    masses: np.ndarray

    @classmethod
    def of(cls, cloud: Cloud, seed: int) -> "Landmarks":
        points = cloud.typical_points().double().numpy()
        # One thread gives the same centres on any machine. The warning is about empty clusters, which are dropped.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            clusters = KMeans(min(_LANDMARKS, len(points)), n_init=1, random_state=seed).fit(points)
        counts = np.bincount(clusters.labels_, minlength=clusters.n_clusters)
        occupied = counts > 0
        return cls(torch.from_numpy(clusters.cluster_centers_[occupied]), counts[occupied] / len(points))
