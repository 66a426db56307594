"""Puts clean copies of the notebooks into the wheel."""

import runpy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CleanNotebooks(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # it uses the clone's own
            return
        root = Path(self.root)
        clean_copy = runpy.run_path(f"{root}/compound_lib/study/clean_copies.py")["clean_copy"]
        self.copies = TemporaryDirectory()
        for path in root.glob("notebooks/[012][0-9]_*.ipynb"):
            copy = Path(self.copies.name, path.name)
            copy.write_text(clean_copy(path), "utf-8")
            build_data["force_include"][str(copy)] = f"compound_lib/notebooks/{path.name}"
