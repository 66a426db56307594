"""A full disk, a folder that cannot be written, another Keras backend."""

import errno
import io
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest

from compound_lib import Job, open_question
from compound_lib.encoders.hub import hub_file
from compound_lib.errors import InputError, readings
from compound_lib.files.text import write_out
from compound_lib.jobs import backend, workers
from compound_lib.jobs.code_versions import is_installed
from compound_lib.study.notebooks import execute


def notebook(path, code):
    kernel = {"name": "python3", "language": "python", "display_name": "Python"}
    cells = [nbformat.v4.new_code_cell(code)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    return path


def test_a_kernel_leaves_the_working_folder_alone_and_its_refusal_is_plain(tmp_path, monkeypatch):
    (empty := tmp_path / "empty").mkdir()
    monkeypatch.chdir(empty)
    code = "import os, compound_lib.errors as e\nraise e.InputError(f'I see {os.listdir()}.')"
    with pytest.raises(InputError, match=r"^mine: I see \[\]\.$"):
        execute(notebook(tmp_path / "mine.ipynb", code), tmp_path / "done.ipynb", {})


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_named(tmp_path):
    (target := tmp_path / "done.ipynb").symlink_to("/dev/full")
    with pytest.raises(InputError, match="Cannot write .*done.ipynb: No space left"):
        execute(notebook(tmp_path / "mine.ipynb", "1"), target, {})


def test_output_is_written_whole_or_is_an_error(monkeypatch):
    class Filling(io.BytesIO):
        def write(self, data):
            if self.tell() >= 6:
                raise OSError(28, "No space left on device")
            return super().write(data[:2])

    monkeypatch.setattr(sys, "stdout", SimpleNamespace(buffer=Filling()))
    write_out("abcde")
    assert sys.stdout.buffer.getvalue() == b"abcde"
    with pytest.raises(InputError, match="No space left"):
        write_out("fghij")


def test_another_keras_backend_in_the_environment_does_no_harm():
    code = "from compound_lib.jobs.backend import keras; print(keras.backend.backend())"
    env = os.environ | {"KERAS_BACKEND": "jax"}
    assert subprocess.check_output([sys.executable, "-c", code], env=env).split() == [b"tensorflow"]


def test_norwegian_in_a_parameter_file_is_norwegian():
    assert open_question("q", targets=["da", False]).parameters.targets == "da,no"


def test_there_are_no_more_workers_than_memory_allows(monkeypatch):
    monkeypatch.setattr(workers.loky, "cpu_count", lambda **_: 64)
    monkeypatch.setattr(workers.psutil, "virtual_memory", lambda: SimpleNamespace(total=4.5e9))
    assert workers.usual_jobs.__wrapped__() == 2


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("0::/slurm/job/step", "slurm/job/memory.max"),
        ("4:memory:/job", "memory/job/memory.limit_in_bytes"),
    ],
)
def test_the_memory_limit_of_our_own_control_group_counts(line, file, tmp_path):
    for name, text in {"proc/self/cgroup": line, f"sys/fs/cgroup/{file}": "1000\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert workers.memory_limit(tmp_path) == 1000


def test_the_standard_library_is_known_through_a_link(tmp_path):
    (tmp_path / "link").symlink_to(Path(os.__file__).parent)
    assert is_installed(str(tmp_path / "link/os.py")) and not is_installed(__file__)


def test_a_warning_in_a_notebook_reaches_the_terminal(tmp_path, capsys):
    code = "from compound_lib.errors import *\nplain_warnings()\nwarn('Mind the data.')"
    execute(notebook(tmp_path / "mine.ipynb", code), tmp_path / "done.ipynb", {})
    assert "Warning: Mind the data." in capsys.readouterr().err


def test_a_long_temporary_folder_does_no_harm(tmp_path, monkeypatch):
    (long := tmp_path / ("x" * 120)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(long))
    execute(notebook(tmp_path / "mine.ipynb", "6 * 7"), tmp_path / "done.ipynb", {})
    assert "42" in (tmp_path / "done.ipynb").read_text()


def test_a_worker_that_dies_is_named_and_replaced(cache):
    with pytest.raises(InputError, match="A worker died.*fewer `jobs`"):
        workers.run_jobs([Job(lambda: os._exit(9))], jobs=1)
    assert len(workers.run_jobs([Job(dict)], jobs=1)) == 1


def test_a_home_that_cannot_be_written_is_named(cache, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(InputError, match="cannot be written. Set HF_HOME"):
        hub_file("some/model", "config.json")


def test_a_gpu_that_goes_unused_is_pointed_out(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(backend.shutil, "which", lambda name: name)
    config = SimpleNamespace(list_physical_devices=lambda kind: [])
    monkeypatch.setattr(backend, "tf", SimpleNamespace(config=config))
    with readings() as said:
        assert not backend.has_gpu.__wrapped__()
    assert "tensorflow[and-cuda]" in said[0]


def test_make_says_at_once_which_python_it_needs(program, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 15, 0)")
    for name in "pyproject.toml", "constraints.txt":
        (tmp_path / name).touch()
    makefile = Path(__file__).parents[2] / "Makefile"
    command = [program("make"), "-f", makefile, "install", f"PYTHON={sys.executable}"]
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "needs Python 3.11 to 3.14" in done.stderr and not (tmp_path / ".venv").exists()
