"""Images as a frozen, pretrained backbone sees them. The features are computed once, and kept in the data folder."""

import logging

import numpy as np
import torch
from filelock import FileLock

from rgm_sdrl import storage
from rgm_sdrl.columns.arrays import BRIGHTEST_BYTE
from rgm_sdrl.datasets.downloads import data_folder
from rgm_sdrl.errors import DamagedFileError
from rgm_sdrl.networks import Pretrained
from rgm_sdrl.progress import tracked
from rgm_sdrl.rows import BLOCK_IMAGES, blocks

log = logging.getLogger(__name__)


@torch.no_grad()
def _computed(images: np.ndarray, backbone: Pretrained) -> np.ndarray:
    trunk = backbone.trunk(images.shape[1:]).eval()
    mean, deviation = torch.from_numpy(backbone.pixel_moments(images.shape[1])).float()
    features = []
    for block in tracked(blocks(len(images), BLOCK_IMAGES), "features"):
        pixels = torch.from_numpy(images[block].astype(np.float32)) / BRIGHTEST_BYTE
        scaled = (pixels - mean) / deviation
        features.append(trunk(scaled.contiguous(memory_format=torch.channels_last)).numpy())
    return np.concatenate(features)


def frozen_features(images: np.ndarray, backbone: Pretrained) -> np.ndarray:
    """`[n, 1, 1, features]` for images of bytes. In that shape they keep the recipes of images."""
    content = storage.digest(repr((backbone, images.shape)).encode(), np.ascontiguousarray(images).data)
    file = data_folder() / "features" / f"{backbone.name}-{backbone.size}-{content[:16]}.npy"
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):  # a sweep's other jobs wait for the first
        if not file.is_file():
            log.info("Computing the features of %d images by %s, once.", len(images), backbone.name)
            features = _computed(images, backbone)
            with storage.replacing(file) as scratch, scratch.open("wb") as stream:
                np.save(stream, features)
    try:
        return np.load(file)[:, None, None]
    except (ValueError, EOFError) as error:
        raise DamagedFileError(f"{file} is damaged; delete it, and it will be computed again") from error
