"""Saves real inputs for the examples, as photograph.npy and embeddings.npy.

Needs `pip install numpy scikit-image safetensors huggingface_hub`.

The photograph is NASA's portrait of the astronaut Eileen Collins, which is in the
public domain and comes with scikit-image. The embeddings are the first rows of the
token table of OpenAI's GPT-2, published under the MIT licence.
"""

# Only this script needs these packages, so the lint does not install them.
# mypy: disable-error-code="import-not-found"

import argparse
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from skimage.data import astronaut

TOKENS = 4096


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)

    np.save(folder / "photograph.npy", astronaut())
    weights = hf_hub_download("openai-community/gpt2", "model.safetensors")
    with safe_open(weights, framework="numpy") as tensors:
        np.save(folder / "embeddings.npy", tensors.get_slice("wte.weight")[:TOKENS])


if __name__ == "__main__":
    main()
