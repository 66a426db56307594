"""A file and a DataFrame mean the same by their columns and labels."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from compound_lib import CompoundClassifier, InputError, load_compounds
from compound_lib.errors import DataWarning

LEFT = ["steel", "stone", "glass", "wood", "garden", "office", "harbour", "attic"]
RIGHT = ["bench", "roof", "basket", "table", "door", "lamp", "shelf", "wall"]
TABLE = pd.DataFrame(product(LEFT, RIGHT), columns=["left", "right"])
TABLE["relation"] = np.where(TABLE.left.isin(LEFT[:4]), "material", "place")
WHOLE = TABLE.left + " " + TABLE.right


@pytest.fixture(autouse=True)
def vectors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matrix = np.random.default_rng(0).normal(size=(16, 8))
    matrix[:4, 0] += 9
    pd.DataFrame(matrix, LEFT + RIGHT).to_csv("words.vec", sep=" ", header=False)


def fit(X, y, *validation):
    return CompoundClassifier("STL", vectors="words.vec", epochs=1).fit(X, y, *validation)


def saved(table, name="mine.csv"):
    table.to_csv(name, index=False)
    return name


def train(cli, table):
    return cli("train", saved(table), "--model", "STL", "--vectors", "words.vec", "--out", "model")


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"Compound": WHOLE, "Relation": TABLE.relation}),
        TABLE.rename(columns={"left": " Modifier", "right": "HEAD"}).iloc[:, ::-1],
        TABLE.rename(columns={"left": "modifier", "right": "head"}).assign(compound=WHOLE),
        TABLE.rename(columns={"left": "mod", "right": "head"}).assign(
            compound=(TABLE.left + TABLE.right).str.title()
        ),
        TABLE.assign(relation=TABLE.relation + np.resize(["", " "], 64)),
    ],
)
def test_a_file_and_a_frame_give_the_same_words_and_labels(table):
    assert load_compounds(saved(table)).drop(columns="split").to_dict() == TABLE.to_dict()
    labels = table.filter(regex="(?i)relation").squeeze()
    ours, plain = fit(table, labels), fit(TABLE, TABLE.relation)
    assert ours.classes_.tolist() == ["material", "place"]
    assert np.array_equal(ours.predict_proba(table), plain.predict_proba(TABLE))


def test_labels_are_never_read_as_words():
    table = pd.DataFrame({"Wort": WHOLE, "Art": TABLE.relation})
    with pytest.raises(InputError, match="right words of X are the labels `Art`"):
        fit(table, table.Art)


def test_words_are_no_label_set_and_a_label_set_may_be_called_head():
    table = pd.DataFrame({"compound": WHOLE, "c2": TABLE.right, "relation": TABLE.relation})
    with pytest.warns(DataWarning, match="`c2` .* is no label set"):
        assert list(load_compounds(saved(table)))[3:] == ["relation"]
    table = pd.DataFrame({"compound": WHOLE, "modifier": TABLE.relation, "head": TABLE.relation})
    assert list(load_compounds(saved(table)))[3:] == ["modifier", "head"]


@pytest.mark.parametrize("header", ["set", "use"])
def test_a_split_with_an_unknown_name_is_no_label_set(header):
    table = TABLE.assign(**{header: np.resize(["train", "train", "eval"], 64)})
    with pytest.raises(InputError, match=f"row 4: split 'eval' .* If `{header}` is a label set"):
        load_compounds(saved(table))


def test_codes_are_one_label_however_they_are_spelt(cli):
    codes = TABLE.relation.map({"material": 1, "place": 2})
    classifier = fit(TABLE, codes.mask(codes.index == 5))
    assert repr(classifier.classes_.tolist()) == "[1, 2]"
    classifier.save("model")
    predicted = classifier.predict(TABLE)
    for gold in predicted, predicted.astype(float), predicted.astype(str):
        assert classifier.score(TABLE, gold) == 1
        assert "100.00" in cli("evaluate", "model", saved(TABLE.assign(relation=gold))).stdout


def test_labels_that_the_model_does_not_know_are_named(cli):
    fit(TABLE, TABLE.relation).save("model")
    result = cli("evaluate", "model", saved(TABLE.replace("place", "PLACE")))
    assert result.exit_code == 1 and "does not know: PLACE" in result.stderr
    with pytest.warns(DataWarning, match="does not know: time. They count as wrong"):
        assert CompoundClassifier.load("model").score(TABLE, ["time", "place"] * 32) <= 0.5


def test_dev_serves_even_if_one_label_set_has_no_labels_there(cli):
    table = TABLE.assign(split=np.resize(["train"] * 3 + ["dev"], 64), kind=TABLE.right.str[0])
    table.loc[table.split == "dev", "kind"] = None
    table.loc[3, "relation"] = "rare"
    with pytest.warns(DataWarning, match="only in dev, and are not learnt: rare"):
        said = train(cli, table).stderr
    learnt = len(np.load("model")["examples"])
    assert 40 <= learnt < 48
    assert f"Learnt {learnt} compounds, and calibrated on {64 - learnt} others" in said


def test_words_with_no_vector_are_counted():
    with pytest.warns(DataWarning, match="2 of 16 words have no vector in words.vec.*: qq, zz"):
        classifier = fit(TABLE.replace({"steel": "zz", "roof": "qq"}), TABLE.relation)
    with pytest.warns(DataWarning, match="1 of 2 words have no vector.*: xx"):
        classifier.predict(["xx roof"])


@pytest.mark.parametrize("mark", ["{}. ", "{}) ", "{} ", "- "])
def test_the_numbers_of_a_list_are_no_words(cli, mark):
    fit(TABLE, TABLE.relation).save("model")
    lines = ["my list", *(mark.format(at + 1) + WHOLE[at] for at in range(5))]
    pd.Series(lines).to_csv("list.txt", index=False, header=False)
    result = cli("predict", "model", "--file", "list.txt")
    assert result.exit_code == 1 and "the number or the bullet of a list" in result.stderr
