"""One kernel, used as people use it: edited, run again and interrupted."""

import nbformat
import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from jupyter_client.manager import start_new_kernel

from compound_lib._notebook.notebooks import find_notebooks

OPENING = "from compound_lib import open_question\nquestion = open_question('q', globals())"
STOP_WHILE_IT_LOADS = """
import os, signal, sys

def stop(event, arguments, pressed=[]):
    if event == "import" and arguments[0].endswith("framework.tensor_shape") and not pressed:
        pressed.append(os.kill(os.getpid(), signal.SIGINT))

sys.addaudithook(stop)
from compound_lib._jobs.backend import keras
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


def test_stop_breaks_no_import_and_leaves_no_old_result(kernel, sample, tiny_vectors, tmp_path):
    assert kernel(STOP_WHILE_IT_LOADS).startswith("KeyboardInterrupt")
    assert kernel("assert 'keras' in sys.modules and keras.ops.sum([1, 2]) == 3") == ""

    cells = [cell for cell in nbformat.read(*find_notebooks(["03"]), 4).cells if "outputs" in cell]
    parameters, *others = (cell.source for cell in cells if "exercise" not in str(cell.metadata))
    parameters += f"\nvectors = {tiny_vectors!r}\nquick = True\njobs = 1\nprint('Mine')\n"
    for _ in "first", "second":
        assert not any(map(kernel, [parameters + "data = 'sample'", *others]))

    sample[:500].to_csv(tmp_path / "other.csv", index=False)
    training = next(at for at, cell in enumerate(others) if "study.train(" in cell)
    assert not any(map(kernel, [parameters + "data = 'other.csv'", *others[:training]]))
    for cell in "results.test", "results.model()", "score_table(everything, accuracy)":
        assert "of an earlier study" in kernel(cell)
    assert kernel(others[training], stop_at="Training").startswith("KeyboardInterrupt")
    showing = [cell for cell in others[training + 1 :] if "study." in cell and "class" not in cell]
    assert len(showing) >= 4 and all(kernel(cell).startswith("InputError") for cell in showing)
    assert not any(map(kernel, others[training:]))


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


@pytest.mark.parametrize("edit", ["seeds = 1 + 1", "seeds = 0", "print(1)\nif True: seeds = 5"])
def test_no_result_is_shown_under_parameters_that_did_not_make_it(shell, edit):
    assert not shell("print('Mine')\nseeds = 3", OPENING, edit)
    if edit == "seeds = 0":
        assert "seeds must be" in shell(OPENING)
    assert "still uses 3" in shell("question.say('A result')")
    assert not shell("seeds = 2", "test = {}", OPENING, "question.say('A result')")


def test_a_notebooks_other_variables_are_no_parameters(shell, tmp_path):
    parameters = f"seeds = 3\nquick = False\nout = {str(tmp_path)!r}\n"
    later = "words = 500\ntargets = ['da']\ndef unlabelled(): pass"
    keep = "question.table(table, 'mine', '')"
    shell.variables["table"] = pd.DataFrame([1])
    assert not shell(parameters, OPENING, later, keep, parameters, OPENING, later, keep, OPENING)
    given = shell.variables["question"].parameters
    assert given.words is given.targets is given.unlabelled is None
    assert not (tmp_path / "earlier").exists()

    assert not shell(parameters + "words = 250", OPENING)
    assert shell.variables["question"].parameters.words == 250


def test_a_table_of_an_earlier_study_can_be_looked_at_but_not_passed_off(shell):
    opening = "import pandas as pd\n" + OPENING
    assert not shell("seeds = 3", opening, "old = pd.DataFrame([1])", opening)
    assert not shell("question.table(old, 'same parameters', '')")
    assert not shell("seeds = 4", opening, "old.mean()")
    assert "of an earlier study" in shell("question.table(old + 1, 'mine', '')")


def test_an_old_widget_no_longer_answers(shell, monkeypatch):
    views = []
    monkeypatch.setattr("compound_lib._notebook.teaching.someone_is_there", lambda: True)
    monkeypatch.setattr(
        "compound_lib._notebook.teaching.widget", lambda view, *_: views.append(view)
    )
    assert not shell("seeds = 3", OPENING, "question.explore(str.upper, 'Word', 'a')")
    assert views[0]("a") == "A"
    shell("seeds = 4", OPENING)
    with pytest.raises(ValueError, match="of an earlier study"):
        views[0]("a")


def test_studies_side_by_side_do_not_outdate_each_other(shell):
    both = "a, b = (open_question('q', globals(), epochs=n) for n in (1, 2))"
    assert not shell("seeds = 3", OPENING, both, "a.say('A'), b.say('B'), question.say('Q')")
