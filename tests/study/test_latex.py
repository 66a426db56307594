"""Tables as LaTeX: what they say, and that they fit the page."""

import re

import numpy as np
import pandas as pd
import pytest
from notebook_tools import assert_tables_compile

from compound_lib import InputError, gather_results, latex_table, open_question, summary_table


def test_everything_special_is_escaped():
    table = pd.DataFrame({"50%": ["#{~}"]}, pd.Index(["[a]&\\input"], name="X_y"))
    latex = latex_table(table, "$1")
    for part in (
        r"50\%",
        r"\#\{\textasciitilde{}\}",
        r"{[}a]\&\textbackslash{}input",
        r"X\_y",
        r"\$1",
    ):
        assert part in latex
    with pytest.raises(InputError, match="A label has only"):
        latex_table(table, "", r"}\input{x")


def test_a_gain_shares_its_cell_with_its_interval():
    rows = pd.Index(["TL_E", "STL"], name="learning_rate")
    values = {"gain": [1.234, np.nan], "low": [-0.5, np.nan], "high": [2, np.nan], "p": [1e-4, 1]}
    latex = latex_table(pd.DataFrame(values, rows), "Gains.", "tab:a_b", digits=1)
    assert r"Learning rate & Gain {[}95\% CI] & $p$ \\" in latex
    assert r"TL\_E & 1.2 {[}$-$0.5, 2.0] & \textless{}0.001 \\" in latex
    assert r"STL & -- & 1.000 \\" in latex
    assert "\\caption{Gains.}\n\\label{tab:a_b}" in latex


def test_a_users_labels_stay_as_they_are_in_a_heading():
    table = pd.DataFrame({"made_of": [1], "low": [2], "high": [3]}).rename_axis(columns="gold")
    assert r"made\_of & low & high" in latex_table(table, "")


def test_a_users_numbers_are_not_taken_for_statistics():
    rates = pd.DataFrame({"rate": [0.001, 0.015, 1e-5], "accuracy": [81.25, 83.5, 79.754]})
    assert "0.001 & 81.25 \\\\\n0.015 & 83.50 \\\\\n1e-05 & 79.75" in latex_table(rates, "")
    counts = pd.DataFrame({"n": [41, 2], "p": [0, 17]}, ["n", "p"])
    assert " & n & p \\\\\n\\midrule\nn & 41 & 0 \\\\\np & 2 & 17" in latex_table(counts, "")
    for name in "middle", "mean":
        tones = pd.DataFrame({name: [9, 2], "low": [1, 1], "high": [5, 5]})
        assert "9 & 1 & 5" in latex_table(tones, "")
    assert r"a & 1.50 \\" in latex_table(pd.Series({"a": 1.5}), "")


def test_a_small_setting_survives_the_csv(tmp_path):
    open_question("q", out=tmp_path).table(pd.DataFrame({"rate": [1e-5, 0.123456]}), "mine", "")
    assert gather_results(tmp_path, "mine").rate.tolist() == [1e-5, 0.1235]


def test_quotes_dashes_and_blank_lines_stay_text(program, tmp_path):
    cells = ['"a"', "''b''", "--out", "c---d", ",,e"]
    (tmp_path / "tables").mkdir()
    latex = latex_table(pd.DataFrame({"word": cells}), "One.\n\nTwo.")
    (tmp_path / "tables/mine.tex").write_text(latex, "utf-8")
    assert_tables_compile(tmp_path, program("pdflatex"), tmp_path)
    assert "One. Two." in latex and not re.search("\"|''|--|,,", latex)


def test_our_tables_fit_the_page_whole_and_unshrunk(program, tmp_path):
    levels = {"verdicts": 1, "sharing_today_verdicts": 2, "second_task": 3, "sharing_scores": 2}
    levels |= {"no_labels": 1, "an_hour_verdicts": 2, "your_own_idea_verdicts": 3}
    (tmp_path / "tables").mkdir()
    for name, count in levels.items():
        latex = latex_table(summary_table(name, count), "A caption.", digits=1)
        assert latex.count(r"\begin{tabular}") == 1 and "resizebox" not in latex
        (tmp_path / f"tables/{name}.tex").write_text(latex, "utf-8")
    assert_tables_compile(tmp_path, program("pdflatex"), tmp_path)
