"""Embeddings of WordNet's glosses by three sentence models, made once and kept in the data folder.

It needs `transformers`, and WordNet's `data.noun` in the folder that WORDNET names (Debian's wordnet-base has it).
"""

import os
from pathlib import Path

import numpy as np
import torch

from rgm_sdrl.datasets.downloads import data_folder

#: Each model, with the prefix that it expects.
MODELS = {
    "MiniLM": ("sentence-transformers/all-MiniLM-L6-v2", ""),
    "e5": ("intfloat/e5-small-v2", "query: "),
    "paraphrase": ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", ""),
}
_TRAINING = 12_000
_TEST = 1000
_BATCH = 64


def _glosses() -> list[str]:
    lines = (Path(os.environ.get("WORDNET", "/usr/share/wordnet")) / "data.noun").read_text().splitlines()
    glosses = sorted({line.partition("|")[2].partition(";")[0].strip() for line in lines} - {""})
    return np.random.default_rng(0).permutation(glosses).tolist()


@torch.no_grad()
def _embedded(model_name: str, sentences: list[str]) -> np.ndarray:
    """The mean over each sentence's tokens, at length 1."""
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model_name)
    model = AutoModel.from_pretrained(model_name).eval()
    by_length = np.argsort(list(map(len, sentences)))  # which saves padding
    vectors = np.empty((len(sentences), model.config.hidden_size), np.float32)
    for start in range(0, len(sentences), _BATCH):
        rows = by_length[start : start + _BATCH]
        tokens = tokenizer([sentences[row] for row in rows], padding=True, return_tensors="pt")
        sums = (model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
        vectors[rows] = torch.nn.functional.normalize(sums).numpy()
    return vectors


def embeddings(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Of sentences that only this model sees, and of test sentences that all three do."""
    file = data_folder() / "embeddings" / f"glosses-{name}.npy"
    if not file.exists():
        model, prefix = MODELS[name]
        glosses = _glosses()
        start = _TEST + _TRAINING * list(MODELS).index(name)
        vectors = _embedded(model, [prefix + gloss for gloss in glosses[:_TEST] + glosses[start : start + _TRAINING]])
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, vectors)
    vectors = np.load(file)
    return vectors[_TEST:], vectors[:_TEST]
