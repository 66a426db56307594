"""Finds the notebooks, and executes them with papermill in this Python."""

import ast
import json
import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from papermill.translators import PythonTranslator

from compound_lib.errors import InputError, shown_warnings
from compound_lib.files.paths import ShortNames, shipped_folder
from compound_lib.files.text import write_text
from compound_lib.study.clean_copies import clean_copy

FOLDER = shipped_folder("notebooks")
DEFAULT_UP_TO = "07"
GROUPS = {"compounds": ("01", "10"), "lexical": ("11", "20"), "all": ("01", "99")}


class OwnPython(AsyncKernelManager):
    """With no kernel folders to search, "python3" means the interpreter that runs this."""

    def __init__(self, **options: Any) -> None:
        # Unix sockets are private to the user, unlike TCP ports.
        transport = "tcp" if sys.platform == "win32" else "ipc"
        specs = KernelSpecManager(kernel_dirs=[])
        super().__init__(kernel_spec_manager=specs, transport=transport, **options)
        if transport == "ipc":
            # Else they go in the working folder. A socket's path has 104 bytes at most.
            is_short = len(os.fsencode(tempfile.gettempdir())) < 70
            self._sockets = tempfile.TemporaryDirectory(dir=None if is_short else "/tmp")
            self.ip = f"{self._sockets.name}/kernel"

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        """What cells print is in the notebook. The rest is noise from the kernel's shutdown."""
        await super().start_kernel(stderr=subprocess.DEVNULL, **options)


def find_notebooks(names: Sequence[str]) -> list[Path]:
    """By number, name, both, or path; or a group of them. None means 01 to 07."""
    known = sorted(FOLDER.glob("*.ipynb"))
    found = [] if names else [path for path in known if "01" <= path.stem[:2] <= DEFAULT_UP_TO]
    for name in names:
        stem = name.removesuffix(".ipynb")
        if name.endswith(".ipynb") and Path(name).is_file():
            found.append(Path(name))
        elif name in GROUPS:
            first, last = GROUPS[name]
            found += [path for path in known if first <= path.stem[:2] <= last]
        elif matches := [p for p in known if stem.zfill(2) in (p.stem, p.stem[:2], p.stem[3:])]:
            found += matches
        else:
            choices = ", ".join([*(path.stem for path in known), *GROUPS])
            raise InputError(f"No notebook {name!r}. Choose from {choices}.")
    return list(dict.fromkeys(found))


def _literal(path: Path) -> str:
    return str(path).replace("{", "{{").replace("}", "}}")  # papermill formats its paths


def default_parameters(notebook: Path) -> dict[str, object]:
    """A default that is no literal comes as `...`."""
    try:
        declared = papermill.inspect_notebook(_literal(notebook))
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(f"{notebook} is not a readable Python notebook: {error}") from error
    defaults: dict[str, object] = dict.fromkeys(declared, ...)
    for name, about in declared.items():
        with suppress(ValueError, SyntaxError):
            defaults[name] = ast.literal_eval(about["default"])
    return defaults


def question_of(notebook: Path) -> str | None:
    """The name of a notebook's own entry in the result folder. All of part two have one."""
    return nbformat.read(notebook, as_version=4).metadata.get("question")


def is_on_taggers(notebook: Path) -> bool:
    about = nbformat.read(notebook, as_version=4).metadata
    return "question" in about and about.get("part") != "compounds"


def models_of(notebook: Path) -> list[str] | None:
    """The models that one of our notebooks trains, if it says. A copy may have changed since."""
    ours = notebook.resolve().parent == FOLDER.resolve()
    return nbformat.read(notebook, as_version=4).metadata.get("trains") if ours else None


class _Progress:
    """Passes on the training bar, and none of a notebook's other printing."""

    def write(self, text: str) -> None:
        if text.startswith(("\rTraining", "\rEncoding", "\rWaiting for")) or text == "\n":
            sys.stderr.write(text)

    def flush(self) -> None:
        sys.stderr.flush()


class _Warnings(_Progress):
    """Passes on each warning about the data, unless the terminal has it already."""

    def write(self, text: str) -> None:
        for line in text.splitlines():
            if line.startswith("Warning: ") and line not in shown_warnings:
                shown_warnings.add(line)
                sys.stderr.write(f"{line}\n")


def _without_comments(notebook: dict[str, Any]) -> list[object]:
    """Changes the parameters cell, which may name other files than are used. Returns its values."""
    values: list[object] = []
    for cell in notebook["cells"]:
        if "parameters" in cell["metadata"].get("tags", []):
            with suppress(SyntaxError):
                tree = ast.parse("".join(cell["source"]))
                values += [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
                cell["source"] = ast.unparse(tree)
    return values


def _prepare_to_send(target: Path, source: Path, parameters: Mapping[str, object]) -> None:
    """Takes out the user's folders, and the empty error with which a notebook stops early."""
    with suppress(OSError, ValueError):  # it was never written
        notebook = json.loads(target.read_bytes())
        short = ShortNames([*_without_comments(notebook), *parameters.values(), source, target])
        notebook = short.within(notebook)
        about = notebook["metadata"]["papermill"]
        about.update(input_path=source.name, output_path=target.name)
        if "out" in about["parameters"]:
            about["parameters"]["out"] = None
        for cell in (cell for cell in notebook["cells"] if "outputs" in cell):
            cell["outputs"] = [o for o in cell["outputs"] if o.get("ename") != "SystemExit"]
            if "injected-parameters" in cell["metadata"].get("tags", []):  # it escapes its text
                cell["source"] = PythonTranslator.codify(about["parameters"])
        write_text(target, [json.dumps(notebook, indent=1, ensure_ascii=False)])


def execute(notebook: Path, target: Path, parameters: Mapping[str, object]) -> Any:
    """The notebook as it ran. It is kept at `target`, ready to send on, even if it fails."""
    logging.getLogger("papermill").addHandler(logging.NullHandler())
    declared = default_parameters(notebook)
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        return papermill.execute_notebook(
            _literal(notebook),
            _literal(target),
            {name: value for name, value in parameters.items() if name in declared},
            kernel_name="python3",
            kernel_manager_class=f"{__name__}.OwnPython",
            progress_bar=False,
            request_save_on_cell_execute=False,
            stdout_file=_Progress(),
            stderr_file=_Warnings(),
            coalesce_streams=True,
        )
    except papermill.PapermillExecutionError as error:
        if error.ename in ("InputError", "UnavailableError"):
            raise InputError(f"{notebook.stem}: {error.evalue}") from error
        source = "\n".join(f"    {line}" for line in error.source.splitlines())
        raise InputError(
            f"{notebook.stem} failed in cell [{error.exec_count}]:\n{source}\n"
            f"{error.ename}: {error.evalue}\nThe notebook so far is in {target}."
        ) from error
    except OSError as error:  # papermill writes in place, and would leave half a notebook
        target.unlink(missing_ok=True)
        raise InputError(f"Cannot write {target}: {error.strerror or error}.") from error
    except DeadKernelError as error:
        raise InputError(
            f"The kernel of {notebook.stem} died, perhaps for lack of memory. "
            f"The notebook so far is in {target}."
        ) from error
    finally:
        _prepare_to_send(target, notebook, parameters)


def copy_notebooks(folder: Path, solutions: bool = True) -> None:
    """With the manual that they link to. Nothing is overwritten, since it may have been edited."""
    manual = shipped_folder("docs")
    copies = {folder / p.name: clean_copy(p, solutions).encode() for p in FOLDER.glob("*.ipynb")}
    there = [target for target in copies if target.exists()]
    if not solutions and any(b"<summary>Solution" in target.read_bytes() for target in there):
        raise InputError(f"The notebooks in {folder} have their solutions. Name a new folder.")
    copies |= {folder / "docs" / p.relative_to(manual): p.read_bytes() for p in manual.rglob("*.*")}
    for target, content in copies.items():
        if not target.exists():
            content = content.replace(b"](../docs/", b"](docs/")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content.replace(b"../notebooks/", b"../"))
