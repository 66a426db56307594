"""The `compound-study` command. Heavy imports wait until a subcommand needs them."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import psutil

from compound_lib.errors import InputError, plain_warnings, reading

WAYS_TO_READ = "text", "lines", "paragraphs", "tokens", "columns"
QUIET_LAB = {  # else JupyterLab asks other sites for news, updates and extensions
    "--LabApp.news_url": "None",
    "--LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager": "readonly",
}


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            raise click.ClickException(
                f"This needs {error.name}, which the light install lacks. To get everything, "
                "run `pip install .` in the project's folder."
            ) from error
        except OSError as error:
            if not error.filename:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}.") from error


def stop(*_: object) -> None:
    """Answers Ctrl-C. Files are written whole or not at all, so there is nothing to wait for."""
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os.write(2, b"\nStopped. Finished runs are kept.\n")
    os._exit(130)


@click.group(cls=Commands)
@click.version_option(package_name="compound-lib")
@click.pass_context
def main(ctx: click.Context) -> None:
    """When does a second set of labels help a model?"""
    plain_warnings()
    reading.handlers = [logging.StreamHandler()]
    reading.propagate = False
    reading.setLevel(logging.INFO)
    ctx.call_on_close(reading.handlers.clear)
    if threading.current_thread() is threading.main_thread():
        usual = signal.signal(signal.SIGINT, stop)
        ctx.call_on_close(lambda: signal.signal(signal.SIGINT, usual))


def refuse_to_replace(out: Path | None, force: bool, given: Path | None) -> None:
    """Before any work. Even by `force`, the output replaces no input and no saved model."""
    from compound_lib.files.archives import description_of
    from compound_lib.files.tables import WORKBOOKS, split_sheet

    if out and out.suffix.lower() in WORKBOOKS:
        raise InputError(f"{out} would hold text, and no workbook. Choose a name such as out.tsv.")
    if not (out and out.exists()):
        return
    if description_of(out) or (given and split_sheet(given)[0].resolve() == out.resolve()):
        raise InputError(f"{out} is an input or a saved model. Choose another name for --out.")
    if not force:
        raise InputError(f"{out} exists. Choose another name for --out, or add --force.")


def emit(parts: Iterable[str], out: Path | None, encoding: str = "utf-8") -> None:
    from compound_lib.files.text import write_out, write_text

    if out:
        write_text(out, parts, encoding)
    else:
        for part in parts:
            write_out(part)


out_option = click.option("--out", metavar="FILE", type=Path, help="Write here, and print nothing.")
force_option = click.option("--force", is_flag=True, help="Let --out replace a file.")
words_option = click.option("--words", metavar="COLUMN", help="The words, if that needs saying.")


@main.command()
@click.argument("notebooks", nargs=-1, metavar="[NOTEBOOK | compounds | lexical | all]...")
@click.option("--data", metavar="D", help="fares2016 (default), sample, tratz-*, or your own file.")
@click.option(
    "--vectors", metavar="V", help="minilm (default), glove, hf:NAME, spacy:NAME, a file."
)
@click.option("--seeds", metavar="N", help="Runs of each model (default 10 in part one).")
@click.option(
    "--quick", is_flag=True, default=None, help="One seed and little training; no verdicts."
)
@click.option(
    "--jobs", metavar="N", help="Worker processes (default: one per core, as memory allows)."
)
@click.option("--scheduler", metavar="ADDRESS", help="Train on this Dask cluster instead.")
@click.option("--words", "word_column", metavar="COLUMN", help="In 17 and 18, the column of words.")
@click.option("-p", "pairs", nargs=2, multiple=True, metavar="NAME VALUE", help="Any parameter.")
@click.option("--out", metavar="DIR", help="The result folder (default ./results).")
def run(notebooks: tuple[str, ...], pairs: tuple[tuple[str, str], ...], **flags: object) -> None:
    """Execute notebooks (01 to 07 by default) and write a report."""
    from compound_lib.cli.run import run_study

    given = {name: value for name, value in flags.items() if value is not None}
    click.echo(f"\nReport: {run_study(notebooks, dict(pairs) | given)}")


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("given", nargs=-1, metavar="[DIR] [JUPYTERLAB OPTIONS]")
@click.option("--no-solutions", is_flag=True, help="Leave out the exercises' solutions.")
def lab(given: tuple[str, ...], no_solutions: bool) -> None:
    """Copy the notebooks to DIR (./notebooks) if they are missing, and open JupyterLab."""
    from compound_lib.study.notebooks import FOLDER, copy_notebooks

    options = list(given)
    if options and not options[0].startswith("-"):
        folder = Path(options.pop(0))
    elif Path("01_data.ipynb").exists():
        folder = Path()
    else:
        folder = Path("notebooks")
    if folder.resolve() == FOLDER.resolve() and not no_solutions:  # a clone's link to ../docs
        options.insert(0, f"--FileContentsManager.preferred_dir={folder.resolve()}")
        folder = FOLDER.parent
    else:
        copy_notebooks(folder, solutions=not no_solutions)
    ours = os.environ | {"JUPYTER_PREFER_ENV_PATH": "1"}
    for name in "COMPOUND_LIB_DATA", "COMPOUND_LIB_CACHE":  # the kernels start in another folder
        if ours.get(name):
            ours[name] = str(Path(ours[name]).expanduser().absolute())
    signal.signal(signal.SIGINT, lambda *_: None)  # JupyterLab answers Ctrl-C itself
    chosen = {option.partition("=")[0] for option in options}
    quiet = [f"{name}={value}" for name, value in QUIET_LAB.items() if name not in chosen]
    command = [sys.executable, "-m", "jupyterlab", *quiet, *options]
    sys.exit(subprocess.call(command, cwd=folder, env=ours))


@main.command()
@click.argument("group", required=False, type=click.Choice(["compounds", "lexical", "all"]))
def fetch(group: str | None) -> None:
    """Get data and models now, to work offline later. By default, those of notebooks 01 to 07."""
    from compound_lib.cli.run import fetch_group

    fetch_group(group or "")


@main.command()
@click.argument("data")
@click.option("--out", required=True, metavar="MODEL", type=Path, help="The file to save.")
@click.option(
    "--model", default="fast", metavar="NAME", help="fast (default), best, STL, TL_E, ..."
)
@click.option("--vectors", default="minilm", metavar="V", help="As for run.")
def train(data: str, out: Path, model: str, vectors: str) -> None:
    """Fit a classifier on DATA's train split, select on its dev split, and save it."""
    from compound_lib.cli import compounds as commands

    commands.train(data, out, model, vectors)


@main.command()
@click.argument("model", type=Path)
@click.argument("compounds", nargs=-1, metavar="[COMPOUND]...")
@click.option("--file", metavar="F", type=Path, help="One compound a line, or a table.")
@click.option("--top", default=1, metavar="K", type=click.IntRange(1), help="Relations to list.")
@out_option
@force_option
def predict(model: Path, file: Path | None, out: Path | None, force: bool, **options: Any) -> None:
    """Print the likeliest relations of compounds, as TSV."""
    from compound_lib.cli import compounds as commands
    from compound_lib.files.text import FOR_EXCEL

    refuse_to_replace(out, force, file)
    emit(commands.predict(model, file, **options), out, FOR_EXCEL)


@main.command("train-tagger")
@click.option("--train", metavar="F", help="CoNLL-U, or a word and its tags a line.")
@click.option("--dev", metavar="F", type=Path, help="To score on (default: cross-validation).")
@click.option(
    "--task", metavar="COLUMN", multiple=True, help="A number, a header, upos, lemma... Repeatable."
)
@words_option
@click.option("--aux", metavar="SOURCE", multiple=True, help="Another task, learnt alongside.")
@click.option("--also", metavar="SOURCE", multiple=True, help="More data for the same task.")
@click.option("--text", metavar="FILE", multiple=True, help="Raw text in the language. Repeatable.")
@click.option(
    "--word-list", metavar="FILE", multiple=True, help="A word and its class on each row."
)
@click.option("--read-as", type=click.Choice(WAYS_TO_READ), help="How to cut --text, as for tag.")
@click.option("--encoder", metavar="NAME", help="From Hugging Face (default: XLM-R base), or none.")
@click.option("--vectors", metavar="V", help="Train the paper's network on these, or on none.")
@click.option("--fine-tune", is_flag=True, help="Train the encoder too. Slow without a GPU.")
@click.option("--seed", default=0, metavar="N", type=click.IntRange(0, 2**30), help="Default: 0.")
@click.option("--out", required=True, metavar="MODEL", type=Path, help="The file to save.")
def train_tagger(**options: Any) -> None:
    """Train a tagger in any language, and save it.

    A SOURCE is a COLUMN of F, a FILE, FILE#COLUMN, or a language of the published corpora.
    With --also, or with --word-list and --text, no --train is needed.
    """
    from compound_lib.cli import tagger_training as commands

    commands.train_tagger(**options)


@main.command()
@click.argument("model", type=Path)
@click.argument("file", type=Path)
@click.option(
    "--format",
    "form",
    default="conllu",
    type=click.Choice(["conllu", "columns", "tsv", "jsonl", "json"], case_sensitive=False),
    help="Default: conllu. tsv means columns, and json means jsonl.",
)
@words_option
@click.option("--keep", is_flag=True, help="Fill in only the words that have no tag yet.")
@click.option(
    "--read-as",
    type=click.Choice(WAYS_TO_READ),
    help="lines: a sentence on each. paragraphs: wrapped lines are joined. tokens: cut at spaces "
    "alone. text or columns: if FILE could be either.",
)
@out_option
@force_option
def tag(model: Path, file: Path, out: Path | None, force: bool, **options: Any) -> None:
    """Print FILE with predicted tags. It may be running text."""
    from compound_lib.cli import tagging as commands

    refuse_to_replace(out, force, file)
    emit([commands.tag(model, file, **options)], out)


@main.command()
@click.argument("model", type=Path)
@click.argument("file")
@click.option("--task", metavar="COLUMN", help="The right labels (default: as in training).")
@words_option
def evaluate(model: Path, file: str, task: str | None, words: str | None) -> None:
    """Score a tagger or a compound classifier on FILE. Prints TSV, in percent."""
    from compound_lib.cli import tagging
    from compound_lib.files.archives import description_of
    from compound_lib.files.tables import spreadsheet_text
    from compound_lib.files.text import write_out

    if description_of(model).get("kind") == "compound classifier":
        from compound_lib.cli import compounds  # which the light install cannot import

        scores = compounds.evaluate(model, file, task)
    else:
        scores = tagging.evaluate(model, Path(file), task, words)
    write_out("task\tmetric\tvalue\n")
    for name, own in scores.items():
        for metric, value in own.items():
            write_out(f"{spreadsheet_text(name)}\t{metric}\t{value:.2f}\n")
