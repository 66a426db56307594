"""A control, a split or a parameter has its effect, or is refused."""

import re
from itertools import product
from types import SimpleNamespace

import nbformat
import pytest
from corpora import invented_corpus

from benchmarks.pages import definitions
from compound_lib import InputError, load_compounds, open_study
from compound_lib.compounds import make_split, shuffled_labels
from compound_lib.study.notebooks import find_notebooks
from compound_lib.tagging import combine, load_text


@pytest.mark.parametrize("sources", [{}, {"more": invented_corpus(9).drop(columns="length")}])
def test_the_control_shuffles_a_second_task_on_the_same_sentences(sources):
    setup = combine(invented_corpus(), sources, tasks=["pos", "length"])
    real = setup.train.query("source == 0")
    control = setup.shuffled(0).train.query("source == 0")
    assert control.pos.equals(real.pos)
    assert sorted(control.length) == sorted(real.length)
    assert (control.length != real.length).mean() > 0.5


@pytest.mark.parametrize("given", [{"tasks": ["pos"]}, {"outputs": ["pos", "length"]}])
def test_a_taggers_control_that_would_change_nothing_is_refused(given):
    with pytest.raises(InputError, match="would change nothing"):
        combine(invented_corpus(), **given).shuffled(0)


def test_a_control_of_compounds_that_would_change_nothing_is_refused(sample):
    for compounds in sample.drop(columns="pcedt"), sample.assign(pcedt="RSTR"):
        with pytest.raises(InputError, match="would change nothing"):
            shuffled_labels(compounds, "nombank", 0)
    control = shuffled_labels(sample.assign(third=sample.pcedt), "nombank", 0)
    assert (control.third != sample.pcedt).mean() > 0.5


def words_in(compounds, *splits):
    rows = compounds[compounds.split.isin(splits)]
    return set(" ".join(rows.left + " " + rows.right).lower().split())


def test_lexical_folds_and_splits_share_no_word(sample):
    compounds = sample.assign(left=sample.left.mask(sample.index % 9 == 0, "Olive " + sample.left))
    page = definitions(
        "09", given=SimpleNamespace(split_by="lexical"), study=open_study(data="sample")
    )
    ways = [
        page.in_fold(fold, 3)(compounds, "pcedt", seed) for fold, seed in product((0, 2), (0, 1))
    ]
    for data in *ways, compounds.assign(split=make_split(compounds, "lexical")):
        assert (data.split == "test").sum() > 20
        assert not words_in(data, "test") & words_in(data, "train", "dev")


def test_a_way_to_split_is_refused_where_it_would_change_nothing():
    with pytest.raises(InputError, match="has a split of its own"):
        load_compounds("sample", split_by="lexical")
    with pytest.raises(InputError, match="has a split of its own"):
        open_study(data="sample", split_by="lexical")
    assert open_study(data="sample", split_by="lexical", folds=2).parameters.split_by == "lexical"


def test_unused_rows_stay_out_of_the_folds(sample, tmp_path):
    mine = sample.assign(split=sample.split.mask(sample.index < 79, "unused"))
    mine.to_csv(tmp_path / "mine.csv", index=False)
    assert len(open_study(data=tmp_path / "mine.csv", folds=2).compounds) == len(sample) - 79


@pytest.mark.parametrize(
    ("number", "name", "value", "said"),
    [
        (15, "treebanks", "fi=sv", "neither en nor among the targets"),
        (17, "read_as", "lines", "Set unlabelled too"),
        (17, "word_column", "2", "Set data too"),
        (18, "task", "upos", "Set data too"),
        (20, "languages", "xx", "No language"),
        (20, "languages", "mr", "among those of MasakhaPOS"),
    ],
)
def test_a_parameter_that_would_change_nothing_is_refused(cli, tmp_path, number, name, value, said):
    result = cli("run", number, "--quick", "-p", name, value, "--out", tmp_path)
    assert result.exit_code == 1 and said in result.stderr


@pytest.mark.parametrize("path", find_notebooks(["all"]), ids=lambda path: path.stem)
def test_every_function_on_a_page_is_put_to_work(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    code = "\n".join(c.source for c in cells if "exercise" not in c.metadata.get("tags", []))
    at_work = re.sub(r"(?m)^(def \w+|assert .*)", "", code)
    assert [name for name in re.findall(r"(?m)^def (\w+)", code) if name not in at_work] == []


def test_an_edit_to_covering_sentences_chooses_the_sentences():
    def first_only(cell):
        return cell.replace("return text[is_chosen[sentence]]", "return text[sentence == 0]")

    corpus = invented_corpus(9).drop(columns="length")
    text = load_text(invented_corpus(60).query("split == 'train'"), corpus)
    learnt = []
    for edit in str, first_only:
        listed = definitions("20", edit).word_list(dict.fromkeys(text.words.word[2::3], "NOUN"))
        learnt.append(combine(corpus, {"text": text, "list": listed}, quiet=True).train)
    assert [words.sentence[words.source > 0].nunique() > 1 for words in learnt] == [True, False]
