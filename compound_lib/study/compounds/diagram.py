"""A drawing of what the paper's models copy or share."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.patches import FancyBboxPatch

from compound_lib.plots import Chart, colour, panels, themed

LAYERS = "embedding", "hidden", "softmax"
COPIED_LAYERS = {"TL_E": LAYERS[:1], "TL_H": LAYERS[1:2], "TL_EH": LAYERS[:2]}
SHARED_LAYERS = {"MTL_E": LAYERS[:1], "MTL_F": LAYERS[:2]}
COLUMNS = (0.0, 1.7)  # where the boxes stand
WIDTH = 1.0  # of a box
HEIGHT = 0.5


def _arrow(ax: Axes, start: tuple[float, float], end: tuple[float, float], shade: object) -> None:
    ax.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": shade, "linewidth": 1.4})


def _box(ax: Axes, x: float, y: int, width: float, text: str, shade: object) -> None:
    corner = (x - width / 2, y - HEIGHT / 2)
    style = "round,pad=0,rounding_size=0.06"
    ax.add_patch(FancyBboxPatch(corner, width, HEIGHT, style, facecolor=shade, alpha=0.35, lw=0))
    ax.text(x, y, text, ha="center", va="center", size=9)


def _draw(ax: Axes, model: str, headings: Sequence[str]) -> None:
    copied = COPIED_LAYERS.get(model, ())
    shared = SHARED_LAYERS.get(model, ())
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


@themed
def sharing_diagram(models: Sequence[str], tasks: Sequence[str]) -> Chart:
    figure, axes = panels(models, 3.3, 3.2, 3)
    for ax, model in zip(axes, models, strict=True):
        _draw(ax, model, ["first: auxiliary", "then: main"] if model in COPIED_LAYERS else tasks)
    return figure
