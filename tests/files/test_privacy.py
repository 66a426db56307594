"""Nothing of a user's leaves their machine, and what they send on names none of their folders."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
from corpora import english_corpus, write
from matplotlib.text import Text

from compound_lib import open_question, plots
from compound_lib.study.tagging.parameters import language_list

# It stops before the library is loaded, so this test sends nothing even if it fails.
SWITCHED_OFF = """
import os, sys

def check(event, arguments):
    switches = {"onnxruntime": "ORT", "huggingface_hub": "HF_HUB"}
    if event == "import" and arguments[0] in switches:
        if os.environ.get(switches[arguments[0]] + "_DISABLE_TELEMETRY") != "1":
            os._exit(3)

sys.addaudithook(check)
import compound_lib.jobs.workers
import huggingface_hub, onnxruntime
"""


def test_telemetry_is_off_before_its_library_is_imported(tmp_path):
    env = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    env |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", SWITCHED_OFF], env=env).returncode == 0
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_a_figure_and_a_table_name_a_file_without_its_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("A Name").mkdir()
    typed = f"./{write(Path('A Name/mine.tsv'), english_corpus(20), 'pos')}"
    question = open_question("q", languages=typed, out="B Name/out")
    (name,) = language_list(typed)
    table = pd.DataFrame({name: [1.0]}, [typed])
    question.figure(figure := plots.heat_maps({name: table}, ""), "map")
    question.table(table, "mine", f"Of {Path(name).absolute()}, by FacebookAI/xlm-roberta-base.")
    shown = " ".join(text.get_text() for text in figure.findobj(Text))
    assert "mine.tsv" in shown and "Name" not in shown
    for file in "run.json", "tables/mine.csv", "tables/mine.tex":
        text = Path("B Name/out", file).read_text("utf-8")
        assert "mine.tsv" in text and "Name" not in text
    assert "FacebookAI/xlm" in text
