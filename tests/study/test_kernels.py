"""One kernel, used as people use it: edited, run again and interrupted."""

import re

import nbformat
import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from jupyter_client.manager import start_new_kernel

from compound_lib.study.notebooks import find_notebooks

OPENING = "from compound_lib import open_question\nquestion = open_question('q', globals())"
STOP_WHILE_IT_LOADS = """
import os, signal, sys

def stop(event, arguments, pressed=[]):
    if event == "import" and arguments[0].endswith("framework.tensor_shape") and not pressed:
        pressed.append(os.kill(os.getpid(), signal.SIGINT))

sys.addaudithook(stop)
from compound_lib.jobs.backend import keras
keras.version()
"""


@pytest.fixture
def kernel(tmp_path):
    """Runs a cell in a real kernel, and returns its error, if any. It can press Stop."""
    manager, client = start_new_kernel(cwd=str(tmp_path))

    def run(cell, stop_at=None):
        def watch(message):
            nonlocal stop_at
            if stop_at and stop_at in message["content"].get("text", ""):
                manager.interrupt_kernel()
                stop_at = None

        reply = client.execute_interactive(cell, output_hook=watch, stop_on_error=False)["content"]
        return f"{reply['ename']}: {reply['evalue']}" if reply["status"] == "error" else ""

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def code_of(number):
    cells = [c for c in nbformat.read(*find_notebooks([number]), 4).cells if "outputs" in c]
    return [cell.source for cell in cells if "exercise" not in str(cell.metadata)]


@pytest.mark.slow
def test_a_student_explores_and_keeps_every_result(kernel, sample, tiny_vectors, tmp_path):
    assert kernel(STOP_WHILE_IT_LOADS).startswith("KeyboardInterrupt")
    assert kernel("assert 'keras' in sys.modules and keras.ops.sum([1, 2]) == 3") == ""

    parameters, *others = code_of("03")
    parameters += f"\nvectors = {tiny_vectors!r}\nquick = True\njobs = 1\ndata = 'sample'\n"
    assert not any(map(kernel, [parameters, *others]))
    assert not kernel("for patience in (1, 2, 3): pass\nout = 'curves.png'")
    assert "No model" in kernel("study.train(['SLT'])")
    training = next(at for at, cell in enumerate(others) if "study.train(" in cell)
    assert not any(map(kernel, others[training + 1 :]))

    asking = "{}.probabilities([('zebra', 'oil')])[0]"
    assert not kernel(f"before = results\nanswer = {asking.format('first_seed')}")
    layers = next(cell for cell in others if "def hidden_layers" in cell)
    assert not kernel(layers.replace("settings.activation", "'tanh'"))
    for model in "first_seed", "results.model()":
        assert not kernel(f"assert ({asking.format(model)} == answer).all()")

    assert not any(map(kernel, [parameters + "freeze_embeddings = True", *others]))
    both = "pd.concat([before.test.assign(model='before'), results.test])"
    assert not kernel(f"assert len(compare({both}, accuracy)) == 2")
    assert not kernel("assert 'embeddings = True' in str(results) and '.test' in str(before)")
    assert not kernel("assert 'Data: sample' in str(before) and 'freeze' not in str(before)")

    sample[:500].to_csv(tmp_path / "other.csv", index=False)
    assert not any(map(kernel, [parameters + "data = 'other.csv'", *others[:training]]))
    assert kernel(others[training], stop_at="Training").startswith("KeyboardInterrupt")
    gains = next(cell for cell in others if "gains = compare" in cell)
    assert "different items" in kernel(
        "everything = pd.concat([baselines, results.test])\n" + gains
    )


@pytest.mark.slow
def test_a_skipped_cell_brings_no_gain(kernel, sample, scheduler, tiny_vectors, tmp_path):
    sample[:200].drop(columns="split").to_csv(tmp_path / "one.csv", index=False)
    sample[200:400].drop(columns="split").to_csv(tmp_path / "two.csv", index=False)
    parameters, *others = (cell.replace("mean_of_words", "mine") for cell in code_of("09"))
    parameters += f"\nvectors = {tiny_vectors!r}\nquick = True\nscheduler = {scheduler!r}\n"
    assert not any(map(kernel, [parameters + "data = 'one.csv'", *others]))
    assert not kernel("earlier = table, advice, draws")

    skipping = [cell for cell in others if "alone = cross_validate" not in cell]
    errors = list(filter(None, map(kernel, [parameters + "data = 'two.csv'", *skipping])))
    assert len(errors) >= 2 and all("different items" in error for error in errors), str(errors)
    assert not kernel("assert advice is earlier[1] and draws is earlier[2]")


@pytest.fixture
def shell():
    """Runs cells in this process, and returns the last one's error, if any."""

    def run(*cells):
        done = [instance.run_cell(cell, store_history=True) for cell in cells]
        assert all(cell.success for cell in done[:-1])
        return str(done[-1].error_in_exec or "")

    instance = InteractiveShell.instance()
    run.variables = instance.user_ns
    yield run
    InteractiveShell.clear_instance()


def test_a_notebooks_other_variables_are_no_parameters(shell, tmp_path):
    parameters = f"seeds = 3\nquick = False\nout = {str(tmp_path)!r}\n"
    later = "words = 500\ntargets = ['da']\ndef unlabelled(): pass"
    keep = "question.table(table, 'mine', '')"
    shell.variables["table"] = pd.DataFrame([1])
    assert not shell(parameters, OPENING, later, keep, parameters, OPENING, later, keep, OPENING)
    given = shell.variables["question"].parameters
    assert given.words is given.targets is given.unlabelled is None
    assert not (tmp_path / "earlier").exists()

    assert "Left out: targets, unlabelled, words." in str(shell.variables["question"])


def test_the_values_are_read_at_each_opening(shell, tmp_path):
    parameters = f"seeds = 3\nwidth = 1\nout = {str(tmp_path)!r}\n"
    assert not shell("token = 'secret'", parameters, OPENING, "seeds = 2 + 2\nwidth = 5", OPENING)
    assert "Set: seeds = 4, width = 5." in str(shell.variables["question"])
    assert "secret" not in (tmp_path / "run.json").read_text()


def test_a_class_that_was_edited_is_noticed(shell):
    from compound_lib import Job

    assert not shell("RATE = 1\nclass Mine:\n    def rate(self): return RATE")
    job = Job(dict, given=shell.variables["Mine"])
    assert job.key and job.refuse_if_edited() is None
    shell("RATE = 2")
    with pytest.raises(ValueError, match="has changed since it was trained"):
        job.refuse_if_edited()


def test_a_report_has_only_what_was_shown_since_the_opening(shell, tmp_path):
    parameters = f"seeds = 3\nout = {str(tmp_path)!r}\n# data = '/home/ama/Private/old.tsv'"
    warning = "import warnings\nfrom compound_lib.errors import DataWarning\n"
    warning += "warnings.formatwarning('/home/ama/Secret/a.tsv is odd', DataWarning, '', 0)"
    assert not shell(parameters, OPENING, warning, "question.say('Earlier')")
    assert not shell(parameters, OPENING, "question.say('Later')", "question.write_report()")
    for file in "report.html", "notebooks/q.ipynb":
        text = (tmp_path / file).read_text("utf-8")
        assert "Later" in text and not re.search("Earlier|Private|Secret", text)
