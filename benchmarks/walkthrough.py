"""Follows docs/walkthrough.md, and writes each command's output into it.

python -m benchmarks.walkthrough
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs/walkthrough.md"
PROGRESS = re.compile(r"(Training:|Encoding:|Tagging:|\d\d_\w+ (\.\.\.|done)|$)")


def output_of(command: str | list[str], folder: Path) -> str:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command,
        shell=isinstance(command, str),
        cwd=folder,
        env=os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    if done.returncode:
        raise RuntimeError(done.stdout)
    # The line on how a file was read ends in some of its rows, which are not ours to publish.
    lines = (re.sub(r"^(Read .*?: .*?): .*", r"\1: …", line) for line in done.stdout.splitlines())
    return "".join(f"{line}\n" for line in lines if not PROGRESS.match(line))


def follow(folder: Path, execute: Callable[[str, Path], str] = output_of) -> str:
    """The page with today's outputs. `execute` runs each shell command."""

    def run(block: re.Match[str]) -> str:
        if block[1] == "python":
            output_of([sys.executable, "-c", block[2]], folder)
            return block[0]
        commands = re.findall(r"(?m)^\$ (.*)", block[2])
        shown = (f"$ {command}\n{execute(command, folder)}" for command in commands)
        return f"```console\n{''.join(shown)}```"

    return re.sub(r"(?s)```(python|console)\n(.*?)```", run, PAGE.read_text("utf-8"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        PAGE.write_text(follow(Path(name)), "utf-8")
