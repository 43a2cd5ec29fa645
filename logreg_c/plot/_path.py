"""Coefficients along a regularisation path."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from logreg_c.plot import _style

if TYPE_CHECKING:
    from logreg_c import RegularizationPath

# More grey lines than this add nothing but time and memory.
_MOST_FEATURES = 1000


def path(
    path: RegularizationPath, ax: Axes | None = None, *, n_named: int = 7, label: Any = None
) -> Axes:
    """Draw each coefficient against C, with the leading features coloured and named.

    The leading features are the first to leave zero; among those that leave together, as all
    do under L2, they are the ones that grow largest. The next 1,000 are drawn in grey.

    Parameters
    ----------
    path : RegularizationPath
        What ``regularization_path`` returns.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.
    n_named : int, default=7
        How many lines to name.
    label : class label, optional
        With more than two classes, the one whose coefficients to draw; by default, all.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not hasattr(path, "coefs_of"):
        raise TypeError(f"Expected the result of regularization_path, not a {type(path).__name__}.")
    if n_named < 0:
        raise ValueError(f"n_named must be 0 or more, not {n_named}.")
    finite = np.isfinite(path.Cs)  # a logarithmic axis has no place for an unpenalised fit
    Cs = path.Cs[finite]
    if len(Cs) < 2:
        raise ValueError("A path needs two or more finite values of C to be drawn.")
    scores = _chosen_scores(path, label)
    # One fit at a time, since a wide path may not fit in memory when dense.
    fits = (path.model(index).coef_[scores] for index in range(len(Cs)))
    features = _leading(np.abs(coef).max(axis=0) for coef in fits)[: n_named + _MOST_FEATURES]
    # One line for each chosen score of each feature.
    lines = path.coefs_of(features)[finite][:, scores].reshape(len(Cs), -1)
    order = _leading(np.abs(lines))
    named, others = order[:n_named], order[n_named:]

    ax = _style.axes(ax)
    ax.set_xscale("log")
    grey = [np.column_stack([Cs, line]) for line in lines.T[others]]
    ax.add_collection(LineCollection(grey, colors="0.8", linewidths=0.8))
    ax.axhline(0, color="0.45", linewidth=0.9)
    handles, names = [], []
    # The legend lists the lines as they end, from top to bottom.
    for line, colour in zip(named[np.argsort(-lines[-1, named])], _style.colours(len(named))):
        score, feature = scores[line // len(features)], features[line % len(features)]
        name = f"x{feature}" if path.feature_names is None else path.feature_names[feature]
        names.append(name if len(scores) == 1 else f"{path.classes[score]}: {name}")
        handles += ax.plot(Cs, lines[:, line], color=colour, linewidth=1.8, zorder=3)
    ax.autoscale_view()
    ax.set_xlim(Cs[0], Cs[-1])
    quantity = "coefficient" if label is None else f"coefficient for class {label}"
    _style.label_axes(ax, _style.C_LABEL, quantity)
    if handles:
        _style.legend(ax, handles, names, beside=True)
    return ax


def _chosen_scores(path: RegularizationPath, label: Any) -> list[int]:
    classes = path.classes.tolist()
    if label is None:
        return [0] if len(classes) == 2 else list(range(len(classes)))
    scored = classes[1:] if len(classes) == 2 else classes
    if label not in scored:
        raise ValueError(f"label must be a class with coefficients, {scored}, not {label!r}.")
    return [scored.index(label)]


def _leading(sizes: Iterable[NDArray[np.float64]]) -> NDArray[np.intp]:
    """The lines that ever leave zero, leaders first, from their absolute values at each C."""
    peak: Any = 0.0
    entry: Any = 0
    for size in sizes:
        peak = np.maximum(peak, size)
        entry += peak == 0
    order = np.lexsort((-peak, entry))
    return order[peak[order] > 0]
