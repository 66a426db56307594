import bz2
import gzip
import lzma
import os
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compound_lib import lookup_vectors
from compound_lib.encoders.lookup import training_vectors
from compound_lib.encoders.vector_files import read_vectors
from compound_lib.errors import InputError

TABLE = {"oil": [1, 2], "Paris": [3, 4], "well": [5, 8], ". . .": [0, 1], "a\xa0b": [7, 5]}


def text(table, end="\n"):
    return "".join(f"{w} {' '.join(f'{x:.4f}' for x in v)}{end}" for w, v in table.items()).encode()


def binary(table, end=b"\n"):
    rows = [w.encode() + b" " + np.array(v, "<f4").tobytes() + end for w, v in table.items()]
    return f"{len(table)} {len(next(iter(table.values())))}\n".encode() + b"".join(rows)


def zipped(path, **members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_the_papers_chain(tmp_path):
    (path := tmp_path / "v.txt").write_bytes(text(TABLE))
    found = lookup_vectors(path, ["Paris", "OIL", "Oil-well", "oil xyz", "paris", "-", "Paris"])
    mean = np.mean([*TABLE.values()], axis=0)
    assert np.allclose(found.matrix, [[3, 4], [1, 2], [3, 5], [1, 2], mean, mean, [3, 4]])
    assert found.counts().to_dict() == {
        "exact": 2,
        "lower case": 1,
        "hyphen parts": 2,
        "unknown": 2,
    }


def test_unk_is_taken_from_the_file(tmp_path):
    (path := tmp_path / "v.txt").write_bytes(text({"<unk>": [9, 9]} | TABLE))
    assert lookup_vectors(path, ["xyz"]).matrix.tolist() == [[9, 9]]


WORDS = {word: vector for word, vector in TABLE.items() if " " not in word}
FORMATS = {
    "glove": text(TABLE),
    "bom and crlf": b"\xef\xbb\xbf" + text(TABLE, "\r\n"),
    "fasttext": b"5 2\n" + text(TABLE, " \n"),
    "gzip": gzip.compress(text(TABLE), mtime=0),
    "xz": lzma.compress(text(TABLE)),
    "bzip2": bz2.compress(text(TABLE)),
    "binary": binary(WORDS),
    "binary without line ends": binary(WORDS, b""),
    "binary with spaces in keys": binary({"New York": [1, 1]} | TABLE),
    "and without line ends": binary({"a": [1, 1], "New York": [1, 1]} | TABLE, b""),
    "binary gzip": gzip.compress(binary(WORDS), mtime=0),
}


@pytest.mark.parametrize("name", FORMATS)
def test_formats(tmp_path, name):
    (path := tmp_path / "vectors").write_bytes(FORMATS[name])
    assert lookup_vectors(path, WORDS).matrix.tolist() == [*WORDS.values()]


@given(
    st.dictionaries(
        st.text(st.characters(categories=["L", "P"]), min_size=1, max_size=6),
        st.lists(st.integers(-4000, 4000).map(lambda n: n / 16), min_size=20, max_size=20),
        min_size=1,
    ),
    st.sampled_from([text, binary]),
)
def test_what_is_written_is_read(tmp_path_factory, table, write):
    (path := tmp_path_factory.mktemp("v") / "v").write_bytes(write(table))
    known, _ = read_vectors(path, set(table))
    assert {word: vector.tolist() for word, vector in known.items()} == table


@given(st.sampled_from([*FORMATS.values()]), st.integers(0, 99), st.integers(0, 99), st.binary())
@settings(max_examples=400)
def test_any_bytes_give_vectors_or_a_refusal(tmp_path_factory, whole, at, cut, damage):
    path = tmp_path_factory.getbasetemp() / "v"
    path.write_bytes(whole)
    known, _ = read_vectors(path, set(WORDS))
    assert {word: vector.tolist() for word, vector in known.items()} == WORDS
    path.write_bytes(whole[:at] + damage + whole[at + cut :])
    with suppress(InputError):
        known, unknown = read_vectors(path, set(TABLE))
        assert all(v.shape == unknown.shape and np.isfinite(v).all() for v in known.values())


def test_a_file_with_hardly_any_of_the_words_stops_training(tmp_path):
    (path := tmp_path / "v.vec").write_bytes(text({f"/c/en/{w}": v for w, v in WORDS.items()}))
    with pytest.raises(InputError, match="0 of 2 words.*keys begin: /c/en/oil"):
        training_vectors(str(path), ["oil", "well"])


def test_an_accent_is_found_however_it_is_written(tmp_path):
    (path := tmp_path / "v.vec").write_bytes(text({"på": [1, 2], "va\u0308g": [3, 4]}))
    assert lookup_vectors(path, ["pa\u030a", "väg"]).matrix.tolist() == [[1, 2], [3, 4]]


def test_zip(tmp_path):
    members = {"README.txt": "hello", "model.txt": text(TABLE), "other.txt": text({"oil": [0, 0]})}
    path = zipped(tmp_path / "v.zip", **members)
    assert lookup_vectors(path, ["oil"]).matrix.tolist() == [[1, 2]]
    assert lookup_vectors(path / "other.txt", ["oil"]).matrix.tolist() == [[0, 0]]


def test_glove_on_a_stand_in(tmp_path, monkeypatch, cache):
    members = {"glove.6B.50d.txt": text({"oil": [0]}), "glove.6B.300d.txt": text(TABLE)}
    hub = {("stanfordnlp/glove", "glove.6B.zip"): zipped(tmp_path / "g.zip", **members)}
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *name, **_: hub[name])
    assert lookup_vectors("glove", ["Oil"]).matrix.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no vectors"),
        (text(TABLE, "\r"), "carriage return"),
        (text(TABLE)[:-8], "line 5 has 1 values"),
        (b"9 2\n" + text(TABLE), "5 of 9"),
        (binary(WORDS)[:-5], "cut short"),
        (gzip.compress(text(TABLE), mtime=0)[:-12], "cut short"),
        (b"a 1 2\noil 1 nan\n", "line 2"),
        (b"\x28\xb5\x2f\xfd\0\0", "packed with zstd"),
        (b"<html>not found</html>", "line 1"),
    ],
)
def test_bad_files_are_named_with_the_cause(tmp_path, content, cause):
    (path := tmp_path / "bad.vec").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.vec.*{cause}"):
        lookup_vectors(path, ["oil"])


def test_an_edited_file_is_read_again(tmp_path):
    for value in 1, 22:
        (path := tmp_path / "v.txt").write_bytes(text({"oil": [value]}))
        assert lookup_vectors(path, ["oil"]).matrix.tolist() == [[value]]


def test_spacy(tmp_path):
    try:
        import spacy
    except ImportError:  # the message must say what to install
        (tmp_path / "vocab").mkdir()
        (tmp_path / "vocab" / "vectors").touch()
        with pytest.raises(InputError, match="pip install spacy"):
            lookup_vectors(f"spacy:{tmp_path}", ["oil"])
        return
    pipeline = spacy.blank("en")
    for word, vector in WORDS.items():
        pipeline.vocab.set_vector(word, np.array(vector, "float32"))
    pipeline.to_disk(tmp_path)
    assert lookup_vectors(f"spacy:{tmp_path}", ["Oil", "Paris"]).matrix.tolist() == [[1, 2], [3, 4]]


def test_minilm_knows_meanings_and_ignores_the_other_words():
    vectors = lookup_vectors("minilm", ["cat", "kitten", "mortgage", "antidisestablishment"]).matrix
    assert vectors.shape == (4, 384)
    assert vectors[0] @ vectors[1] > 2 * vectors[0] @ vectors[2]
    assert np.allclose(lookup_vectors("minilm", ["cat"]).matrix[0], vectors[0], atol=1e-4)


def test_a_file_replaced_by_one_of_the_same_size_and_date_is_noticed(tmp_path):
    for value in 1, 2:
        (file := tmp_path / "vectors.txt").write_text(f"a {value} 0\nb 0 1\n")
        os.utime(file, (0, 0))
        assert lookup_vectors(file, ["a"]).matrix[0, 0] == value
