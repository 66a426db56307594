"""Scores, controls and drawings that several notebooks on compounds share."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import FancyBboxPatch

from compound_lib._notebook.study import Study
from compound_lib._shuffles import shuffled
from compound_lib.compounds.splits import auxiliary_task, training_rows
from compound_lib.metrics import Metric, accuracy, macro_f1
from compound_lib.plots import Chart, colour, panels

SIDES = "left", "right"
LAYERS = "embedding", "hidden", "softmax"
COPIED_LAYERS = {"TL_E": LAYERS[:1], "TL_H": LAYERS[1:2], "TL_EH": LAYERS[:2]}
SHARED_LAYERS = {"MTL_E": LAYERS[:1], "MTL_F": LAYERS[:2]}
COLUMNS, WIDTH, HEIGHT = (0.0, 1.7), 1.0, 0.5  # of the boxes in a diagram


def need_two_label_sets(study: Study) -> None:
    """Ends the notebook here if the data has only one."""
    if len(study.tasks) < 2:
        study.stop(f"What follows needs two label sets, and there is only {study.tasks[0]}.")


def shuffled_labels(compounds: pd.DataFrame, task: str, seed: int) -> pd.DataFrame:
    """The control: the compounds with their auxiliary labels shuffled within each split."""
    other = auxiliary_task(compounds, task)
    return compounds.assign(**{other: shuffled(compounds[other], seed, within=compounds.split)})


def main_metrics(scored: Mapping[str, Sequence[str]]) -> dict[str, Metric]:
    return {"accuracy": accuracy, "paper macro-F1": macro_f1(scored)}


def label_f1(labels: Sequence[str]) -> dict[str, Metric]:
    return {label: macro_f1([label]) for label in labels}


def unseen(rows: pd.DataFrame, compounds: pd.DataFrame) -> pd.DataFrame:
    """Whether each row's left word, right word or both never stood in that place in train."""
    new = pd.DataFrame({s: ~rows[s].isin(training_rows(compounds)[s].unique()) for s in SIDES})
    return new.assign(both=new.left & new.right)


def by_unseen(predictions: pd.DataFrame, compounds: pd.DataFrame) -> pd.DataFrame:
    """The rows with an unseen left word, right word and both, stacked under a column `unseen`."""
    groups = unseen(predictions, compounds)
    return pd.concat([predictions[groups[name]].assign(unseen=name) for name in groups])


def across(table: pd.DataFrame, levels: list[str]) -> pd.DataFrame:
    """A score table for reading: `levels` across, `mean [low, high]` in each cell."""
    ours = [f"{row.mean:.1f} [{row.low:.0f}, {row.high:.0f}]" for row in table.itertuples()]
    cells = pd.Series(ours, table.index)
    if "paper" in table:
        published = table.paper.map("{:.1f}".format, na_action="ignore")
        cells = (
            pd.DataFrame({"ours": cells, "paper": published}).rename_axis(columns="source").stack()
        )
    columns = cells.reset_index().set_index(levels).index.unique()
    return cells.unstack(levels).reindex(cells.index.droplevel(levels).unique(), columns=columns)


def name_variants(predictions: pd.DataFrame) -> pd.DataFrame:
    """Makes each variant a model of its own, such as "TL_E, same task"."""
    names = predictions.model + ", " + predictions.variant
    return predictions.assign(model=names.str.removesuffix(", "))


def _arrow(ax: Axes, start: tuple[float, float], end: tuple[float, float], shade: object) -> None:
    ax.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": shade, "linewidth": 1.4})


def _box(ax: Axes, x: float, y: int, width: float, text: str, shade: object) -> None:
    corner, style = (x - width / 2, y - HEIGHT / 2), "round,pad=0,rounding_size=0.06"
    ax.add_patch(FancyBboxPatch(corner, width, HEIGHT, style, facecolor=shade, alpha=0.35, lw=0))
    ax.text(x, y, text, ha="center", va="center", size=9)


def _draw(ax: Axes, model: str, headings: Sequence[str]) -> None:
    copied, shared = COPIED_LAYERS.get(model, ()), SHARED_LAYERS.get(model, ())
    middle = sum(COLUMNS) / 2
    for y, layer in enumerate(LAYERS):
        if layer in shared:
            _box(ax, middle, y, COLUMNS[1] + WIDTH, f"shared {layer}", colour(model))
        if layer in copied:
            _arrow(ax, (WIDTH / 2, y), (COLUMNS[1] - WIDTH / 2, y), colour(model))
            ax.text(middle, y + 0.1, "copy", ha="center", size=8)
        for x in COLUMNS:
            if layer not in shared:
                _box(ax, x, y, WIDTH, layer, colour(model) if layer in copied else "0.7")
            _arrow(ax, (x, y - 1 + HEIGHT / 2), (x, y - HEIGHT / 2), "0.4")
    for x, heading in zip(COLUMNS, headings, strict=True):
        ax.text(x, 2.4, heading, ha="center", size=9, style="italic")
        ax.text(x, -0.95, "two words", ha="center", size=9)
    ax.set(xlim=(-0.7, 2.4), ylim=(-1.1, 2.7))
    ax.set_axis_off()


def sharing_diagram(models: Sequence[str], tasks: Sequence[str]) -> Chart:
    figure, axes = panels(models, 3.3, 3.2, 3)
    for ax, model in zip(axes, models, strict=True):
        _draw(ax, model, ["first: auxiliary", "then: main"] if model in COPIED_LAYERS else tasks)
    return figure
