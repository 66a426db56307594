"""The default encoder beside PyTorch: python -m benchmarks.encoder PYTHON

PYTHON is an interpreter that has `torch` and `transformers`. Both sides sort their batches, stop at
the same layer and read the same sentences. Each runs three times in turn, in a new process.
"""

import json
import subprocess
import sys
import time

import pandas as pd

from compound_lib.encoders.hub import PINS, XLM_R
from compound_lib.tagging.corpora import load_treebank
from compound_lib.tagging.sentences import sentences_of

PEER = """
import torch
from transformers import AutoModel, AutoTokenizer
tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
model = AutoModel.from_pretrained(name, revision=revision, num_hidden_layers=8).eval()

def encode(sentences):
    lengths = map(len, tokenizer(sentences, is_split_into_words=True).input_ids)
    ordered = [sentence for _, sentence in sorted(zip(lengths, sentences))]
    for at in range(0, len(ordered), 32):
        batch = tokenizer(
            ordered[at : at + 32], is_split_into_words=True, padding=True, return_tensors="pt"
        )
        with torch.inference_mode():
            model(**batch, output_hidden_states=True)
"""
OURS = """
from compound_lib.encoders.encoder import Encoder
encode = Encoder.of(name).in_context
"""
TIMED = """
import json, sys, time
name, revision, sentences = json.load(sys.stdin)
{}
encode(sentences[:1])
print(start := time.time())
encode(sentences)
print(time.time() - start)
"""


def measure(python: str, code: str, sentences: list[tuple[str, ...]]) -> dict[str, float]:
    given = json.dumps([XLM_R, PINS[XLM_R], sentences])
    start = time.time()
    command = [python, "-c", TIMED.format(code)]
    done = subprocess.run(command, input=given, capture_output=True, text=True, check=True)
    ready, seconds = map(float, done.stdout.split()[-2:])
    return {"seconds to start": ready - start, "words a second": sum(map(len, sentences)) / seconds}


if __name__ == "__main__":
    corpus = load_treebank("da").query("split == 'test'")
    sentences = sentences_of(corpus)
    rows = []
    for _ in range(3):
        rows.append({"who": "PyTorch"} | measure(sys.argv[1], PEER, sentences))
        rows.append({"who": "our encoder"} | measure(sys.executable, OURS, sentences))
    print(pd.DataFrame(rows).groupby("who").agg(["median", "min", "max"]).round(1).to_string())
