"""Running text, cut by rules and as a corpus shows."""

import json
import subprocess
import sys
import unicodedata
from pathlib import Path

import conllu
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compound_lib import Tagger, load_corpus
from compound_lib.tagging.corpora import learn_cutter
from compound_lib.tagging.cutting.cutter import Cutter, Sentence
from compound_lib.tagging.cutting.spacing import BLANKS, parts_of
from compound_lib.tagging.formats.output import as_conllu
from compound_lib.tagging.formats.tokens import read_tokens
from compound_lib.tagging.sentences import sentences_of


def shown(text):
    """A sentence, with | between tokens that touch, and a multiword token as `au=à+le`."""
    words, written = [], []
    for chunk in text.split():
        tokens = chunk.split("|")
        for at, token in enumerate(tokens, 1):
            token, _, parts = token.replace("_", " ").partition("=")
            own = parts.split("+") if parts else [token]
            words += own
            written += [token + " " * (at == len(tokens)), *[""] * (len(own) - 1)]
    return Sentence(words, written)


def learnt(*texts, spaces=True):
    sentences = [shown(text) for text in texts * 3]
    if not spaces:
        sentences = [Sentence(s.words, [f"{word} " for word in s.words]) for s in sentences]
    return Cutter.learn(sentences)


def cut(cutter, text):
    return " / ".join(" ".join(sentence.words) for sentence in cutter.cut(text.split("\n")))


ENGLISH = (
    "Dr. Roy isn't=is+n't here|.",
    "Ada's=Ada+'s cat met Dr. Li|, and left|.",
    "We don't=do+n't know|.",
    "It is a well|-|known trick|.",
    "Tom's=Tom+'s dog is half|-|blind|.",
)
BY_RULES = {
    "It rained. Was it late? No!": "It rained . / Was it late ? / No !",
    "The plan—if so—is 3.5%, or $3,000.": "The plan — if so — is 3.5 % , or $ 3,000 .",
    "He left,she stayed... in the U.S. with J. Roy.": "He left , she stayed ... in the U.S. with J . Roy .",  # noqa: E501
    "She said ‘go home’ (twice.) Ng'ombe ‘ike": "She said ‘ go home ’ ( twice . ) / Ng'ombe ‘ike",
    "See https://a.org/b?c=1, or a@b.org.": "See https://a.org/b?c=1 , or a@b.org .",
    "Il dit\xa0: «\u202foui\u202f».": "Il dit : « oui » .",
    "ሰው፡መጣ።ሄደ።": "ሰው ፡ መጣ ። / ሄደ ።",
    "ខ្ញុំ\u200bទៅ\u200bផ្សារ។": "ខ្ញុំ ទៅ ផ្សារ ។",
    '\u200fאיפה הוא?\u200f עו"ד בא.': 'איפה הוא ? / עו"ד בא .',
    "वह आया। मैं गया|": "वह आया । / मैं गया |",
    "Նա եկավ։ Ես գնացի։": "Նա եկավ ։ / Ես գնացի ։",
    "cafe\u0301\x02 👩‍👩‍👧 ok": "cafe\u0301 👩‍👩‍👧 ok",
}


@pytest.mark.parametrize("text", BY_RULES)
def test_rules_hold_with_no_training(text):
    assert cut(Cutter(), text) == BY_RULES[text]


@pytest.mark.parametrize("text", [*BY_RULES][6:11])
def test_rules_hold_for_characters_that_training_never_showed(text):
    assert cut(learnt(*ENGLISH), text) == BY_RULES[text]


def test_abbreviations_hyphens_and_multiword_tokens_are_learnt():
    found = cut(learnt(*ENGLISH), "Dr. Okoro can't see Omar's far-off house. We DON'T care.")
    assert found == "Dr. Okoro ca n't see Omar 's far - off house . / We DO N'T care ."
    french = learnt("Il va au=à+le parc|.", "Elle a 10_000 livres|.", "Il a 25_000 amis aussi|.")
    assert french.cut(["Au parc, 40 000 auront ri."])[0].words[:5] == [
        *("À", "le", "parc", ",", "40 000")
    ]


def test_a_click_letter_stays_in_its_word():
    nama = learnt("Tita ge !gû tama|.", "Sats ge !nâ ra ma!nâ|.", "!Gâi tsēs|.")
    assert cut(nama, "Ti !hūb ge go!khō.") == "Ti !hūb ge go!khō ."


@pytest.mark.parametrize("spaces", [True, False])
def test_a_script_with_no_spaces(spaces):
    thai = learnt("ฉัน|กิน|ข้าว", "แมว|กิน|ปลา", "เขา|ชอบ|แมว", "ฉัน|ชอบ|ปลา", spaces=spaces)
    assert cut(thai, "แมวชอบข้าว เขากินปลา") == "แมว ชอบ ข้าว / เขา กิน ปลา"


def test_columns_teach_without_a_record_of_spaces():
    texts = "L' eau est là .", "J' aime l' été , M. Roy .", "C' est l' ami de M. Li ."
    assert (
        cut(learnt(*texts, spaces=False), "M. Dax a l'air, d'ici.") == "M. Dax a l' air , d' ici ."
    )


CUTTERS = Cutter(), learnt(*ENGLISH, "我|去|学校|。", "10_000 au=à+le")
ANY_TEXT = st.text(
    st.sampled_from([*"aAu1 0.,'-’‘\"!我\t\xa0\u200b\u200f\u0301\x02"])
    | st.characters(codec="utf-8")
)


@given(st.lists(ANY_TEXT.map(lambda text: text.replace("\n", "")), max_size=4))
def test_no_character_is_lost_or_added(lines):
    for cutter in CUTTERS:
        sentences = cutter.cut(lines)
        for at, line in enumerate(lines):
            written = [w for s in sentences if s.line == at for w in s.as_written]
            assert "".join(written) in (line, line + " ") or not BLANKS.sub("", line)
            tokens = [parts_of(token)[1] for token in written if token]
            assert all(tokens) and bool(tokens) == bool(BLANKS.sub("", line))
    for sentence in Cutter().cut(lines):
        assert [parts_of(token)[1] for token in sentence.as_written] == sentence.words


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "text").write_text(text, "utf-8")
        file = read_tokens(tmp_path / "text", ["X"], **options)
        return file.words.groupby(file.sentences).agg(" ".join).tolist()

    return read


def test_the_ways_to_read(read):
    text = "The boat left at noon and no one\non the quay saw it. We went along\nthe river.\n"
    text += "\nIt sank.\n"
    with pytest.warns(match="--read-as paragraphs"):
        assert len(read(text)) == 5
    assert read(text, read_as="lines")[1] == "on the quay saw it . We went along"
    assert read(text, read_as="paragraphs")[1:] == ["We went along the river .", "It sank ."]
    tokenised = "Mr. Li 's well-known , he said . Yes .\nIt is ( so ) , and so . No ."
    assert read(tokenised) == tokenised.split("\n")
    assert read("We flew to Lagos.\nThey work for UNICEF.")[1] == "They work for UNICEF ."
    assert read("我去。他来。\n\n好吗？\n") == ["我 去 。", "他 来 。", "好 吗 ？"]


def with_heads(text):
    """Every word depends on the first."""
    sentences = conllu.parse(text)
    for word in (w for sentence in sentences for w in sentence if type(w["id"]) is int):
        word.update(head=int(word["id"] > 1), deprel="dep" if word["id"] > 1 else "root")
    return "".join(sentence.serialize() for sentence in sentences)


def test_the_command_and_the_estimator_cut_alike_and_the_output_is_valid(
    cli, tiny_encoder, tmp_path
):
    rows = []
    for text in ENGLISH * 3:
        (tmp_path / "line").write_text("".join(shown(text).as_written))
        file = read_tokens(tmp_path / "line", [], cutter=learnt(*ENGLISH))
        tags = ["NOUN" if word.isalpha() else "PUNCT" for word in file.words]
        feats = ["Number=Sing" if tag == "NOUN" else "_" for tag in tags]
        rows.append(as_conllu(file, {"upos": tags, "feats": feats, "lemma": list(file.words)}))
    (train := tmp_path / "train.conllu").write_text("".join(rows))
    corpus = load_corpus(train)
    assert sentences_of(corpus) == [tuple(shown(text).words) for text in ENGLISH * 3]

    model = tmp_path / "model"
    Tagger(tiny_encoder).fit(corpus, ["upos", "feats", "lemma"]).save(model)
    text = "\u200eDr. Omar's\xa0cat  isn't\u200bhere.\u200f It left,\tfar-off.\nSo.\nYes.\n"
    (new := tmp_path / "new.txt").write_text(text, "utf-8")
    found = [*map(json.loads, cli("tag", model, new, "--format", "jsonl").stdout.splitlines())]
    words = [sentence["words"] for sentence in found]
    assert words[0][:3] == ["Dr.", "Omar", "'s"] and found[1]["text"] == "It left, far-off."
    assert words == Tagger.load(model).cut(text)
    assert words == [
        s.words
        for s in learn_cutter(corpus, Tagger.load(model).model_.pieces).cut(text.split("\n"))
    ]
    assert len(Tagger.load(model).predict(["Omar's cat."])[0]) == 4

    output = cli("tag", model, new).stdout
    assert "SpacesAfter=\\u200B" in output and "# text = Dr. Omar's\xa0cat  isn'there." in output
    (tagged := tmp_path / "tagged.conllu").write_text(with_heads(output), "utf-8")
    command = [Path(sys.executable).with_name("udvalidate"), "--lang", "en", "--level", "2", tagged]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_conllu_gains_the_comments_that_it_lacks(tmp_path):
    row = "{}\t{}\t_\t_\t_\t_\t_\t_\t_\t{}\n".format
    first = (
        row("1-2", "au", "SpaceAfter=No") + row(1, "à", "_") + row(2, "le", "_") + row(3, ".", "_")
    )
    (path := tmp_path / "x.conllu").write_text(
        f"{first}\n# sent_id = 1\n{row(1, 'Oui', '_')}", "utf-8"
    )
    sentences = conllu.parse(as_conllu(read_tokens(path, []), {}))
    assert [dict(s.metadata) for s in sentences] == [
        {"sent_id": "2", "text": "au."},
        {"sent_id": "1", "text": "Oui"},
    ]


HYPHENATED = {"word": ["well", "-", "known", "."], "as_written": ["well", "-", "known", ". "]}
AT_HYPHENS = learn_cutter(
    pd.concat(pd.DataFrame(HYPHENATED).assign(sentence=n) for n in range(20)).reset_index(), None
)


@given(st.text(" -.'aeéÉñɔ\u0301\u0323한\u0958\u212b", max_size=20) | st.just("café-owner"))
def test_the_coding_of_accents_changes_no_cut_and_no_character(text):
    for cutter in Cutter(), AT_HYPHENS:
        found = []
        for line in text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text):
            words = [word for sentence in cutter.cut([line]) for word in sentence.words]
            assert "".join(words).replace(" ", "") == line.replace(" ", "")
            found.append([unicodedata.normalize("NFC", word) for word in words])
        assert found[0] == found[1] == found[2]
