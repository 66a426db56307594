"""No command destroys a file, drops text, or claims a figure that it cannot know."""

import json
import unicodedata
from pathlib import Path

import pytest
from corpora import english_corpus

from compound_lib import Tagger, load_corpus


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("new.txt").write_text("Anna loves Paris.\n")


@pytest.fixture(scope="module")
def tagger(tiny_encoder, tmp_path_factory):
    path = tmp_path_factory.mktemp("tagger") / "my.tagger"
    Tagger(tiny_encoder).fit(english_corpus(30), "pos").save(path)
    return path


def test_an_existing_file_is_replaced_only_by_force(cli, tagger, tiny_vectors):
    cli("train", "sample", "--model", "STL", "--vectors", tiny_vectors, "--out", "my.model")
    for command in ("tag", tagger, "new.txt"), ("predict", "my.model", "olive oil"):
        Path("mine").write_text("an hour of work")
        assert "add --force" in cli(*command, "--out", "mine").stderr
        assert Path("mine").read_text() == "an hour of work"
        assert cli(*command, "--out", "mine", "--force").exit_code == 0
        assert Path("mine").read_text("utf-8-sig") == cli(*command).stdout
    for kept in tagger, "new.txt":
        assert cli("tag", tagger, "new.txt", "--out", kept, "--force").exit_code == 1


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zip"])
def test_a_packed_output_can_be_read(cli, tagger, ending):
    cli("tag", tagger, "new.txt", "--out", f"x.conllu.{ending}")
    assert load_corpus(f"x.conllu.{ending}").word.tolist() == ["Anna", "loves", "Paris", "."]


@pytest.mark.parametrize(
    "text",
    [
        "Ann:\tI like it.\nBob:\tYes.\nAnn:\tSo do they.\n",
        "Ann:\tWhy?\nBob:\tBecause.\nAnn:\tReally?\n",
        "story_a.1\tI like it\nstory_a.2\tSo do\nstory_b.1\tThey left\n",
        "s1\tI like it.\n",
    ],
)
def test_speech_after_a_tab_is_never_dropped(cli, tagger, text):
    Path("talk.txt").write_text(text)
    refused = cli("tag", tagger, "talk.txt")
    assert refused.exit_code == 1 and "--read-as text" in refused.stderr
    tagged = cli("tag", tagger, "talk.txt", "--read-as", "text", "--format", "jsonl").stdout
    words = [word for line in tagged.splitlines() for word in json.loads(line)["words"]]
    assert "".join(words) == "".join(text.split())


def test_a_hashtag_is_text_and_a_comment_is_counted(cli, tagger):
    Path("posts.txt").write_text("# sent_id = 7\n#love=all you need\n")
    result = cli("tag", tagger, "posts.txt", "--read-as", "lines")
    assert "\tneed\t" in result.stdout and "1 sentence and 1 comment" in result.stderr


def test_conllu_from_running_text_is_composed(cli, tagger):
    Path("new.txt").write_text(unicodedata.normalize("NFD", "Zoé loves the café.\n"), "utf-8")
    out = cli("tag", tagger, "new.txt").stdout
    assert "# text = Zoé loves the café." in out and unicodedata.is_normalized("NFC", out)


def test_a_tagger_with_no_tagged_sentence_claims_no_confidence(cli, tagger, tiny_encoder):
    text = english_corpus(30).groupby("sentence").word.agg(" ".join).tolist()
    listed = {"Anna": "name", "loves": "verb", "left": "verb"}
    Tagger(tiny_encoder).fit(text=text, word_list=listed).save("listed.tagger")
    for path, claims in (tagger, True), ("listed.tagger", False):
        sentence = json.loads(cli("tag", path, "new.txt", "--format", "jsonl").stdout)
        assert ("confidence" in sentence) == claims and len(sentence["tags"]) == 4
