"""A stored run is used again just as long as all that went into it is unchanged."""

import copy
import shutil
import sqlite3
import subprocess
import sys
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from corpora import invented_corpus

import compound_lib
from compound_lib import open_question
from compound_lib.jobs.job import Job
from compound_lib.jobs.workers import run_jobs
from compound_lib.tagging import Frozen, combine


def value_of(job):
    return int(run_jobs([job], jobs=1)[job.key]["value"])


@pytest.fixture
def read_hidden(tmp_path):
    """Reads a number from a file whose name no code and no input spells out."""
    backwards = str(tmp_path / "number")[::-1]
    return lambda: {"value": np.array(int(Path(backwards[::-1]).read_text()))}


def test_a_file_that_went_into_an_input_counts(read_hidden, tmp_path):
    def doubled(first):
        return {"value": 2 * first["value"]}

    for number in 1, 2:
        (tmp_path / "number").write_text(str(number))
        assert value_of(Job(doubled, first=Job(doubled, first=Job(read_hidden)))) == 4 * number


def test_a_file_that_is_read_from_c_counts(tmp_path):
    folder = str(tmp_path)

    def from_parts(seed):
        with h5py.File(f"{folder}/{seed}.h5") as file:
            return {"value": file["a"][()]}

    def from_input(path):
        with h5py.File(path) as file:
            return {"value": file["a"][()]}

    for number in 1, 2:
        with h5py.File(tmp_path / "7.h5", "w") as file:
            file["a"] = number
        assert value_of(Job(from_parts, seed=7)) == number
        assert value_of(Job(from_input, path=tmp_path / "7.h5")) == number


def test_a_database_counts(tmp_path):
    backwards = str(tmp_path / "base")[::-1]

    def version():
        with closing(sqlite3.connect(backwards[::-1])) as base:
            return {"value": np.array(base.execute("PRAGMA user_version").fetchone()[0])}

    for number in 1, 2:
        with closing(sqlite3.connect(tmp_path / "base")) as base:
            base.execute(f"PRAGMA user_version = {number}")
        assert value_of(Job(version)) == number


@pytest.mark.parametrize("file", ["/usr/src/app/rates.txt", "/usr/share/dict/words"])
def test_a_users_file_may_lie_under_usr(file, monkeypatch):
    monkeypatch.setattr(Path, "is_file", lambda path: True)
    result = Job(lambda: sys.audit("open", file, "r", 0) or {})
    monkeypatch.setattr("compound_lib.jobs.job.stamp", lambda path: [])
    assert file in str(result.run())


def test_sentences_are_encoded_again_only_if_the_code_that_encodes_them_changed(tmp_path):
    package = tmp_path / "compound_lib"
    shutil.copytree(Path(compound_lib.__file__).parent, package)
    code = "from compound_lib.jobs.keys import digest; "
    code += "from compound_lib.tagging.learners.vectors import _encode_each; "
    code += "print(digest(_encode_each))"

    def key_after(*edits):
        for name, old, new in edits:
            (file,) = package.rglob(name)
            assert old in file.read_text("utf-8")
            file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
        return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path)

    first = key_after()
    elsewhere = "resampling.py", "Rename one.", "Rename either."
    reworded = "encoder.py", "Choose another encoder.", "Try another."
    assert key_after(elsewhere, reworded, ("resampling.py", "4000", "5000")) == first
    assert key_after(("bert.py", "ROTATED = 16", "ROTATED = 8")) != first


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (pd.Series([1, "a"]), pd.Series(["1", "a"])),
        (pd.Series([1], dtype=object), pd.Series([True], dtype=object)),
        (pd.DataFrame({"a": [0, 0]}, [1, "a"]), pd.DataFrame({"a": [0, 0]}, ["1", "a"])),
        (pd.Series([1], name="a"), pd.Series([1], name="b")),
        (pd.Series(pd.Categorical(["a"], [*"ab"])), pd.Series(pd.Categorical(["a"], [*"ba"]))),
        (defaultdict(int), defaultdict(list)),
        (defaultdict(lambda: 1), defaultdict(lambda: 2)),
        (np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 2], mask=[1, 0])),
    ],
)
def test_inputs_that_differ_have_different_keys(first, second):
    assert Job(dict, given=first).key == Job(dict, given=copy.deepcopy(first)).key
    assert Job(dict, given=first).key != Job(dict, given=second).key


def test_an_instance_of_a_readers_class_has_one_key_in_every_process():
    code = """
from types import SimpleNamespace
from compound_lib import Job

class Mine:
    def __init__(self, rate):
        self.rate, self.names, self.itself = rate, set("abcdefg"), self
    def doubled(self):
        return 2 * self.rate

for given in Mine(1), Mine(2), SimpleNamespace(inside=Mine(1)):
    print(Job(dict, given=given).key)
"""
    codes = code, code, code.replace("2 *", "3 *")
    first, again, edited = (subprocess.check_output([sys.executable, "-c", c]) for c in codes)
    assert first == again
    assert len({*first.split(), *edited.split()}) == 6


def test_a_tagger_trains_alike_whatever_was_trained_before(tiny_encoder):
    corpus = invented_corpus(60).assign(length=lambda words: words.word)  # over 50 labels
    learner = Frozen(open_question("q", encoder=tiny_encoder).context_vectors())
    helped = learner.fit(combine(corpus, quiet=True))
    both = learner.fit(combine(corpus, quiet=True, outputs=["pos", "length"]))
    assert len(both.record["history"]) == 3 * len(helped.record["history"])
