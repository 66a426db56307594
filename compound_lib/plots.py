"""Figures, in one theme with one colour per model. Each is a function of a DataFrame."""

import io
import math
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from textwrap import fill
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from compound_lib.errors import some_of

__all__ = [
    "curves",
    "heat_maps",
    "intervals",
    "legend_above",
    "panels",
    "scatters",
    "training_curves",
]

_PALETTE = sns.color_palette("colorblind")
THEME: dict[Any, Any] = {
    **sns.axes_style("whitegrid"),
    **sns.plotting_context("notebook", font_scale=0.9),
    "axes.prop_cycle": cycler(color=_PALETTE),
    "grid.color": "0.92",
    "pdf.fonttype": 42,
    "text.hinting": "no_hinting",  # else text outgrows its margin at another resolution
    "text.parse_math": False,
}
themed = mpl.rc_context(THEME)  # for what makes or draws our figures: a reader's keep their style
_FAR_APART = [_PALETTE[at] for at in (0, 1, 2, 4, 7, 9, 3, 5, 6, 8)]  # its three oranges come apart
_MARKERS = "os^Dv<>"
_DASHES = "-", "--", ":", "-."
_MODELS = "TL_E", "TL_H", "TL_EH", "MTL_E", "MTL_F", "fast", "best"
COLOURS = {"STL": "0.3"} | {
    m: _PALETTE[i] for m, i in zip(_MODELS, (0, 9, 2, 1, 3, 4, 5), strict=True)
}


class Chart(Figure):
    """Shows itself in a notebook, and stays out of pyplot's list of open figures.

    Its label, if it has one, says what it shows to a reader who cannot see it.
    """

    @themed
    def draw(self, renderer: Any) -> None:
        """A label with $ in it stays text. Only the ticks of a log scale are mathematics."""
        for ax in self.axes:
            ax.get_xticklabels(which="both")  # which writes them
            ax.get_yticklabels(which="both")
        for text in self.findobj(Text):
            text.set_parse_math(text.get_text().startswith(r"$\mathdefault"))
        super().draw(renderer)

    @themed
    def savefig(self, *args: Any, **options: Any) -> None:
        super().savefig(*args, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, object]]:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=130)
        return image.getvalue(), {
            "width": round(90 * self.get_figwidth()),
            "alt": description(self),
        }


def description(figure: Figure) -> str:
    """What a figure shows, in words, from its axes' labels, its titles and its legend."""
    if figure.get_label():
        return str(figure.get_label())
    ax = figure.axes[0]
    titles = [own.get_title() for own in figure.axes if own.get_title()]
    x = ax.get_xlabel()
    y = ax.get_ylabel()
    rows = [label.get_text().replace("\n", " ") for label in ax.get_yticklabels()]
    if any(re.search("[A-Za-z]", row) for row in rows):
        said = f"A chart with a row for each of these: {some_of(rows)}."
        said += f" The horizontal axis shows: {x}." if x else ""
    else:
        said = f"A chart of {y} against {x}." if x and y else "A diagram."
    series = [text.get_text() for legend in figure.legends for text in legend.get_texts()]
    said += f" It shows: {some_of(series)}." if series else ""
    return said + (f" The panels are {some_of(titles)}." if titles else "")


def change_texts(figure: Figure, change: Callable[[str], str]) -> None:
    """Every text that the figure shows."""
    for ax in figure.axes:
        for axis in ax.xaxis, ax.yaxis:  # these write their labels anew at each drawing
            labels = [label.get_text() for label in axis.get_ticklabels()]
            if labels != [change(label) for label in labels]:
                axis.set_ticks(axis.get_ticklocs(), [change(label) for label in labels])
    figure.set_label(change(str(figure.get_label())))
    for text in figure.findobj(Text):
        text.set_text(change(text.get_text()))


def colour(model: object) -> object:
    """A variant such as "TL_E, same task" has its model's colour."""
    return COLOURS.get(re.split(",", str(model))[0], "0.55")


@themed
def panels(
    titles: Sequence[object], width: float, height: float, across: int = 2, **shared: bool
) -> tuple[Chart, list[Axes]]:
    across = min(across, len(titles))
    down = math.ceil(len(titles) / across)
    figure = Chart((width * across, height * down), layout="constrained")
    axes = list(figure.subplots(down, across, squeeze=False, **shared).flat)  # type: ignore[call-overload]
    for position, ax in enumerate(axes):
        if position < len(titles):
            title = titles[position]
            ax.set_title(": ".join(title[::-1]) if isinstance(title, tuple) else str(title))
        else:
            ax.remove()
    return figure, axes[: len(titles)]


def _parts(table: pd.DataFrame) -> dict[object, pd.DataFrame]:
    """The table cut by every index level but the last."""
    outer = list(range(table.index.nlevels - 1))
    if not outer:
        return {"": table}
    groups = table.groupby(level=outer if len(outer) > 1 else 0, sort=False)
    return {name: part.droplevel(outer) for name, part in groups}


@themed
def legend_above(figure: Figure, ax: Axes) -> None:
    handles, labels = ax.get_legend_handles_labels()
    per_entry = 0.6 + 0.075 * max(map(len, labels), default=0)  # inches
    across = min(6, max(1, int(figure.get_figwidth() / per_entry)))
    figure.legend(handles, labels, loc="outside upper center", ncols=across, frameon=False)


def _heat_map_in_words(
    title: str, table: pd.DataFrame, label: str, text: Callable[[float], str]
) -> str:
    said = f"A heat map{f', titled “{title}”' if title else ''}. Its colours show: {label}."
    said += f" The rows are {some_of(table.index)}, and the columns {some_of(table.columns)}."
    values = table.to_numpy(float)
    if np.isnan(values).all():
        return said
    row, column = divmod(int(np.nanargmax(values)), values.shape[1])
    place = f"in row {table.index[row]} and column {table.columns[column]}"
    return f"{said} The highest value is {text(values[row, column])}, {place}."


@themed
def heat_maps(
    tables: Mapping[str, pd.DataFrame],
    label: str,
    top: float = 100,
    published: Mapping[str, pd.DataFrame] | None = None,
) -> Chart:
    """Values from 0 to `top`. Published ones go in brackets under ours."""
    size = max(max(table.shape) for table in tables.values())
    longest = max(len(str(name)) for table in tables.values() for name in table.columns)
    width = 2.2 + 0.42 * size + 0.07 * longest
    height = 1.3 + 0.42 * size + 0.07 * longest
    figure, axes = panels(list(tables), width, height, 2 if size <= 10 else 1)
    text = ("{:.2f}" if top == 1 else "{:.0f}").format
    for ax, (name, table) in zip(axes, tables.items(), strict=True):
        notes = table.map(text)
        if published:
            notes += "\n(" + published[name].reindex_like(table).map(text) + ")"
        style = {"fmt": "", "annot_kws": {"size": 8}, "cbar_kws": {"label": label}}
        ticks = {"xticklabels": True, "yticklabels": True}
        sns.heatmap(table, vmin=0, vmax=top, cmap="Blues", annot=notes, ax=ax, **style, **ticks)
        ax.set_xticklabels(table.columns, rotation=45, ha="right", rotation_mode="anchor")
        ax.tick_params(axis="y", rotation=0)
        ax.grid(False)
    figure.set_label(" ".join(_heat_map_in_words(*named, label, text) for named in tables.items()))
    return figure


@themed
def intervals(table: pd.DataFrame, label: str, width: float = 5, across: int = 2) -> Chart:
    """A forest plot of `mean` or `gain`, with `low`, `high` and perhaps `paper`."""
    parts = _parts(table)
    centre = "gain" if "gain" in table else "mean"
    height = 1.3 + 0.36 * max(map(len, parts.values()))
    figure, axes = panels(list(parts), width, height, across, sharex=across == 1)
    for ax, part in zip(axes, parts.values(), strict=True):
        rows = np.arange(len(part))
        colours = [colour(name) if part.index.name == "model" else "0.3" for name in part.index]
        ax.hlines(rows, part.low, part.high, colours, linewidth=2)  # type: ignore[arg-type]
        ax.scatter(part[centre], rows, color=colours, zorder=3, label="ours, with 95% interval")
        if "paper" in part:
            ax.scatter(part.paper, rows, 45, "black", marker="x", zorder=4, label="paper")
        if centre == "gain":
            ax.axvline(0, color="0.5", linewidth=1)
        ax.set_yticks(rows, [fill(str(name), 48) for name in part.index])
        ax.set(xlabel=label, ylabel=part.index.name, ylim=(len(part) - 0.5, -0.5))
        ax.tick_params(labelbottom=True)
        ax.locator_params("x", nbins=6)
    if "paper" in table:
        legend_above(figure, axes[0])
    return figure


@themed
def training_curves(history: pd.DataFrame) -> Chart:
    """A line per run, with a dot on the epoch that is kept."""
    titles = [
        (m, task) for m in ("training loss", "dev accuracy") for task in history.task.unique()
    ]
    figure, axes = panels(titles, 5, 2.8, history.task.nunique())
    for ax, (measure, task) in zip(axes, titles, strict=True):
        for _, run in history[history.task == task].groupby("run_id"):
            best = [int(run.get("kept", run["dev accuracy"]).argmax())]
            shade = colour(run.model.iloc[0])
            ax.plot(run.epoch, run[measure], "o-", color=shade, alpha=0.7, markevery=best)
        ax.set(xlabel="epoch", ylabel="dev accuracy (%)" if measure == "dev accuracy" else measure)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.suptitle(f"The runs of {some_of(history.model.unique())}", fontsize="medium")
    return figure


@themed
def curves(table: pd.DataFrame, x: str, label: str) -> Chart:
    """A line per model or source over the index level `x`, on a log scale, with its interval."""
    parts = _parts(table.reset_index(x))
    centre = "gain" if "gain" in table else "mean"
    figure, axes = panels(list(parts), *((5, 3.2) if len(parts) > 1 else (6.5, 3.8)))
    for ax, part in zip(axes, parts.values(), strict=True):
        for number, (model, line) in enumerate(part.groupby(level=0, sort=False)):
            line = line.sort_values(x)
            shade = colour(model) if part.index.name == "model" else _FAR_APART[number % 10]
            marker = _MARKERS[number % len(_MARKERS)]
            style = marker + _DASHES[number % len(_DASHES)]
            size = max(4, 9 - 1.5 * number)  # so that a later line's markers hide no earlier ones
            ax.plot(line[x], line[centre], style, color=shade, markersize=size, label=model)
            ax.fill_between(line[x], line.low, line.high, color=shade, alpha=0.12, lw=0)
        if centre == "gain":
            ax.axhline(0, color="0.5", linewidth=1)
        ax.set(xscale="log", xlabel=x, ylabel=label)
        if part[x].min() == 0:
            ax.set_xscale("symlog", linthresh=part[x][part[x] > 0].min(), linscale=0.5)
        ticks = part[x].unique()
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.minorticks_off()
    legend_above(figure, axes[0])
    return figure


@themed
def scatters(points: pd.DataFrame, xs: Sequence[str], y: str, hue: str, row: str = "") -> Chart:
    """A panel of `y` against each of `xs`, for each value of `row` if there is one."""
    parts = {f"{row}: {n}": p for n, p in points.groupby(row, sort=False)} if row else {"": points}
    cells = list(product(parts, xs))
    size = (3.3, 2.6) if row else (4.5, 3.6)
    figure, axes = panels([name for name, _ in cells], *size, len(xs), sharey=True)
    for ax, (name, x) in zip(axes, cells, strict=True):
        if y == "gain":
            ax.axhline(0, color="0.5", linewidth=1)
        sns.scatterplot(parts[name], x=x, y=y, hue=hue, style=hue, s=22, ax=ax)
        ax.get_legend().set_visible(False)  # type: ignore[union-attr]
    legend_above(figure, axes[0])
    return figure
