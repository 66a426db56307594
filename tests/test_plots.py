"""Our theme belongs to our figures, and a reader's own are left alone."""

import subprocess
import sys

import pandas as pd
from matplotlib.colors import to_hex

from compound_lib import open_question, plots


def test_importing_a_study_changes_no_setting_of_matplotlib():
    code = "import matplotlib; before = str(matplotlib.rcParams); "
    code += "from compound_lib import open_study, plots; plots.panels([''], 1, 1); "
    code += "assert str(matplotlib.rcParams) == before"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_our_panels_keep_text_as_text_and_set_a_log_scale(tmp_path):
    figure, (ax,) = plots.panels(["a title"], 4, 3)
    (line,) = ax.loglog([1, 1000], [1, 1000])
    ax.annotate(r"$\x$", (2, 2))
    open_question("q", out=tmp_path).figure(figure, "mine")
    assert all(label.get_parse_math() for label in ax.get_xticklabels())
    assert to_hex(line.get_color()) == "#0173b2"
    rows = pd.DataFrame({"mean": 1, "low": 0, "high": 2}, [r"$\x$"])
    plots.intervals(rows, r"$\y$").savefig(tmp_path / "rows.png")
