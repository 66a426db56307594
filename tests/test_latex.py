"""Tables as LaTeX: what they say, and that they fit the page."""

import numpy as np
import pandas as pd
import pytest
from notebook_tools import assert_tables_compile

from compound_lib import InputError, latex_table, summary_table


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


def test_large_tables_keep_every_cell_and_fit_the_page_unshrunk(program, tmp_path):
    rng = np.random.default_rng(0)
    large = pd.DataFrame([[f"r{row}c{column}x" for column in range(20)] for row in range(70)])
    latex = latex_table(large, "Large.")
    assert all(latex.count(cell) == 1 for cell in large.to_numpy().ravel())

    def text(most):
        words = ["".join(rng.choice([*"MWmwil_eona"], rng.integers(1, 30))) for _ in range(most)]
        return " ".join(words[: rng.integers(1, most + 1)])

    tables = [large, summary_table("verdicts"), summary_table("sharing_today_verdicts")]
    for size in range(1, 12):
        cells = {text(3): [text(8) for _ in range(size * 3)] for _ in range(size // 4)}
        cells |= {text(2): rng.normal(0, 100, size * 3) for _ in range(size)}
        tables.append(pd.DataFrame(cells, [text(4) for _ in range(size * 3)]))
    (tmp_path / "tables").mkdir()
    for number, table in enumerate(tables):
        latex = latex_table(table, text(20))
        assert r"\footnotesize" in latex and "resizebox" not in latex
        (tmp_path / f"tables/{number}.tex").write_text(latex, "utf-8")
    assert_tables_compile(tmp_path, program("pdflatex"), tmp_path)
