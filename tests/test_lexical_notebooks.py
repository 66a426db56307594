"""The notebooks of part two, executed."""

import json

import pandas as pd
from notebook_tools import assert_clean, assert_solved, assert_tables_compile, report_text, solved

from compound_lib import Tagger
from compound_lib.tagging.corpora import load_semantic_tags


def test_all_questions_into_one_folder_with_a_treebank_of_ones_own(
    cli, program, real, scheduler, tiny_encoder, tmp_path
):
    real(load_semantic_tags)
    rows = "1\t<b>\t_\tX\t_\t_\t2\tdep\t_\t_\n2\tgo{}\t_\tVERB\t_\t_\t0\troot\t_\t_\n"
    rows += "3\t.\t_\tPUNCT\t_\t_\t2\tpunct\t_\t_\n\n"
    (mine := tmp_path / "mine.conllu").write_text("".join(map(rows.format, range(40))))
    parameters = {
        "languages": f"Tamil,{mine},kk,de",
        "targets": "German",
        "sources": "kk,ta",
        "treebanks": f"de={mine}",
        "vectors": f"hf:{tiny_encoder}",
        "encoder": tiny_encoder,
        "epochs": 1,
        "aux": "sv",
        "also": "sk-entities",
    }
    chosen = [part for pair in parameters.items() for part in ("-p", *pair)]
    out = tmp_path / "out"
    notebooks = [*solved(["lexical"], tmp_path / "solved", twice=["15", "16", "17", "18"])]
    auxiliary_tasks = notebooks.pop(1)  # it compiles a network for each language, so it gets two
    fewer = "-p", "languages", f"Tamil,{mine}", "-p", "grains", "relation", "-p", "epochs", 1
    an_hour = notebooks.pop(), "-p", "encoder", tiny_encoder  # it has languages of its own
    for given in [auxiliary_tasks, *fewer], [*notebooks, *chosen], an_hour:
        result = cli("run", *given, "--quick", "--scheduler", scheduler, "--out", out)
        assert result.exit_code == 0, result.stderr
    assert_clean(out)
    assert_solved(out)
    assert len(questions := json.loads((out / "run.json").read_bytes())["questions"]) == 10
    advice = pd.read_csv(out / "tables/what_helps.csv")
    assert " ".join(advice) == "candidate score gain low high p control_gain worth_words verdict"
    assert advice.candidate.tolist()[:2] == ["Swedish (sv)", "Slovak (sk-entities)"]
    (tags,) = Tagger.load(out / "taggers/best.tagger").predict(["Det er en god dag ."])
    assert len(tags) == 6 and tags.count("O") >= 5
    for question in questions.keys() - {"your_own_corpus", "what_to_label_next"}:
        verdicts = pd.read_csv(out / f"tables/{question}_verdicts.csv")
        assert verdicts.verdict.str.startswith("no verdict").all() and verdicts.low.count() >= 2
    page, runs = report_text(out), pd.read_csv(out / "runs.csv")
    assert (
        str(tmp_path) not in page
        and "a subset of the data" in page
        and "95.67" in page
        and "<b>" not in page
    )
    assert runs.run_id.is_unique and {"en", "ta", "de", mine.name} <= set(runs.language)
    assert_tables_compile(out, program("pdflatex"), tmp_path)
