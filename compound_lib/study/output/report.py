"""The report: index.html with the findings, a page for each notebook, and all in one file."""

import base64
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jinja2
import nbformat
from nbconvert.filters import markdown2html_mistune, strip_ansi
from nbformat.reader import NotJSONError

from compound_lib.study.output.folder import ResultFolder
from compound_lib.study.output.tables import paragraph

TEMPLATES = Path(__file__).parent / "templates"


def _tagged(cell: nbformat.NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


@dataclass(frozen=True)
class Page:
    name: str
    notebook: nbformat.NotebookNode

    @property
    def title(self) -> str:
        texts = (cell.source for cell in self.notebook.cells if cell.cell_type == "markdown")
        return next((text.splitlines()[0][2:] for text in texts if text[:2] == "# "), self.name)

    def outputs(self, tag: str) -> list[nbformat.NotebookNode]:
        cells = (cell for cell in self.notebook.cells if _tagged(cell, tag))
        return [output for cell in cells for output in cell.get("outputs", [])]

    @property
    def answers(self) -> list[str]:
        texts = (output.get("data", {}).get("text/plain") for output in self.outputs("answer"))
        return list(filter(None, texts))

    @property
    def verdicts(self) -> dict[str, list[str]]:
        """The claims of the findings, by their verdict."""
        claims: dict[str, list[str]] = {}
        for output in self.outputs("finding"):
            for claim, verdict, _ in output.get("metadata", {}).get("verdicts", []):
                claims.setdefault(verdict, []).append(claim)
        return claims

    @property
    def cells(self) -> list[nbformat.NotebookNode]:
        """Without exercises, which need a kernel, and `optional` cells that were skipped."""
        sections: list[list[nbformat.NotebookNode]] = [[]]
        for cell in self.notebook.cells:
            if cell.cell_type == "markdown" and cell.source.startswith("## "):
                sections.append([])
            sections[-1].append(cell)
        kept = (own for own in sections if not (own and own[0].source.startswith("## Exercises")))
        ran = bool(self.outputs("optional"))
        return [cell for own in kept for cell in own if ran or not _tagged(cell, "optional")]

    @property
    def caveats(self) -> list[str]:
        """As HTML: warnings about the data, reasons for stopping, and cells tagged `caveat`."""
        found = []
        for cell in self.notebook.cells:
            if cell.cell_type == "markdown" and _tagged(cell, "caveat"):
                found.append(_markdown(re.sub(r"(?m)^#+ .*\n", "", cell.source), []))
            for output in cell.get("outputs", []):
                said = re.findall(r"(?m)^Warning: (.*)", output.get("text", ""))
                said += filter(None, [output.get("metadata", {}).get("caveat")])
                found += map(paragraph, said)
        return found

    @property
    def failed(self) -> bool:
        """papermill also notes an exception where a notebook stops on purpose."""
        outputs = (output for cell in self.notebook.cells for output in cell.get("outputs", []))
        has_error = any(output.get("ename", "SystemExit") != "SystemExit" for output in outputs)
        return has_error and bool(self.notebook.metadata.get("papermill", {}).get("exception"))


def _markdown(text: str, pages: list[Page]) -> str:
    """A link to another notebook leads to its page, if it was run. One to another file is text."""

    def link(found: re.Match[str]) -> str:
        name = found[1].removesuffix(".ipynb")
        here = any(page.name == name for page in pages)
        return f'<a href="{name}.html">{found[2]}</a>' if here else found[2]

    return re.sub(r'(?s)<a href="(?!\w+:|#)([^"]+)">(.*?)</a>', link, markdown2html_mistune(text))


def without_progress(text: str) -> str:
    """Without colours and progress bars."""
    return re.sub(
        r"(?m)\r?^(Training|Encoding|Tagging): [^\r\n]*|\r[^\r\n]*", "", strip_ansi(text)
    ).strip("\n")


def _terms(text: str, verdicts: str) -> dict[str, str]:
    """The meaning of each of our terms that `text` uses, and of each verdict that is given."""
    terms = tomllib.loads((TEMPLATES / "terms.toml").read_text("utf-8"))
    of_verdicts = terms.pop("verdicts")
    return {
        names: meaning
        for known, where in ((terms, text), (of_verdicts, verdicts))
        for names, meaning in known.items()
        if re.search(rf"\b({names.replace(', ', '|')})s?\b", where, re.IGNORECASE)
    }


def _pages(folder: ResultFolder) -> list[Page]:
    pages = []
    for path in sorted((folder.path / "notebooks").glob("*.ipynb")):
        with suppress(NotJSONError):  # cut short when its run was killed
            pages.append(Page(path.stem, nbformat.read(path, as_version=4)))
    return pages


def write_report(folder: ResultFolder) -> None:
    """The outputs of cells tagged `answer` or `finding` are repeated in index.html."""
    pages = _pages(folder)

    def embedded(figure: str) -> str:
        path = folder.path / "figures" / f"{figure}.png"
        image = base64.b64encode(path.read_bytes() if path.exists() else b"")
        return f"data:image/png;base64,{image.decode()}"

    loader = jinja2.FileSystemLoader(TEMPLATES)
    site = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    site.filters |= {"markdown": partial(_markdown, pages=pages), "plain": without_progress}
    site.filters |= {"terms": _terms, "embedded": embedded}
    for at, page in enumerate(pages):
        previous = pages[at - 1] if at else None
        following = next(iter(pages[at + 1 :]), None)
        template = site.get_template("notebook.html")
        text = template.render(page=page, root="../", previous=previous, next=following)
        folder.write(f"pages/{page.name}.html", text)
    kept = {
        kind: sorted(path.stem for path in folder.path.glob(f"{kind}s/*.{ending}"))
        for kind, ending in (("table", "csv"), ("figure", "png"))
    }
    listed = [name for name in ("runs.csv", "predictions.csv") if (folder.path / name).exists()]
    caveats: dict[str, Page] = {}
    for page in pages:
        caveats |= {text: page for text in page.caveats if text not in caveats}
    verdicts = " ".join(verdict for page in pages for verdict in page.verdicts)
    render = partial(
        site.get_template("index.html").render,
        run=folder.description(),
        pages=pages,
        kept=kept,
        listed=listed,
        caveats=caveats,
        given_verdicts=verdicts,
    )
    folder.write("index.html", render(root=""))
    # With no root, there are no other files: a link to a page leads to its section.
    whole = re.sub(r'<a href="(?:pages/)?([\w%.-]+)\.html"', r'<a href="#\1"', render(root=None))
    folder.write("report.html", whole)
