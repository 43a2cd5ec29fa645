"""The look that the pictures share. Users' names are always drawn as plain text."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection

C_LABEL = "C (the penalty weakens to the right)"
INK = "0.15"
GUIDE: dict[str, Any] = {"color": "0.45", "linewidth": 0.9, "linestyle": "--"}
# Without these, "$ per $" would be typeset as a formula, or fail to draw.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes(ax: Axes | None, inches: tuple[float, float] | None = None) -> Axes:
    """The caller's Axes, unstyled, or those of a new figure."""
    if ax is not None:
        return ax
    # A caller who brings Axes, as a web server does, may not want pyplot's global state.
    from matplotlib import pyplot

    _, new = pyplot.subplots(figsize=inches, layout="constrained")
    new.spines[["top", "right"]].set_visible(False)
    return new


def colours(count: int) -> list[Any]:
    """Different colours: the user's own cycle, if it is long enough."""
    cycle = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", [])
    if count <= len(cycle):
        return list(cycle[:count])
    return [tuple(rgba) for rgba in matplotlib.colormaps["turbo"](np.linspace(0.05, 0.95, count))]


def label_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, **PLAIN_TEXT)
    ax.set_ylabel(y, **PLAIN_TEXT)


def legend(
    ax: Axes, handles: Sequence[Artist], names: Sequence[Any], beside: bool = False, **options: Any
) -> None:
    """A legend, placed beside the Axes on request or when it is too long to fit inside."""
    if beside or len(names) > 6:
        options |= {"loc": "center left", "bbox_to_anchor": (1, 0.5), "frameon": False}
    # The names go in afterwards, since matplotlib may drop one that starts with an underscore.
    box = ax.legend(
        handles, ["-"] * len(names), ncols=1 + (len(names) - 1) // 20, fontsize="small", **options
    )
    for handle, text, name in zip(handles, box.get_texts(), names):
        text.set(text=str(name), **PLAIN_TEXT)
        handle.set_label(str(name).replace("$", r"\$"))  # for a legend that the caller redraws
    for key in box.legend_handles:
        if isinstance(key, PathCollection):
            key.set(sizes=[30], alpha=1.0)  # however faint the points themselves are


def point_style(n_points: int) -> dict[str, Any]:
    """Scatter options: the more points, the smaller and fainter each is."""
    return {
        "s": float(np.clip(900 / np.sqrt(n_points), 2, 30)),
        "alpha": 0.85 if n_points <= 2000 else 0.4,
        "edgecolors": "white",
        "linewidths": 0.4 if n_points <= 2000 else 0,
        "rasterized": n_points > 2000,
    }
