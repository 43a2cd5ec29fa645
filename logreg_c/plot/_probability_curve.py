"""Predicted probabilities along one feature."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from logreg_c.plot import _style
from logreg_c.plot._scene import Scene

_GRID_STEPS = 500


def probability_curve(model: Any, X: Any, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw the predicted probability against one feature, with the observed classes.

    Two classes get one curve, with the points at 0 and 1. More get a curve each, with the
    points in rows below. Dashed lines mark where the predicted class changes.

    Parameters
    ----------
    model : fitted classifier, pipeline, or array-like
        A model of one feature and any number of classes, or a textbook ``theta``. A model
        fitted with an offset is drawn at an offset of 0.
    X : array-like, Series or DataFrame of shape (n_rows,) or (n_rows, 1)
        The feature; its name labels the axis. It may also hold a column of ones. If ``theta``
        is one longer than a row of X, its first value is the intercept.
    y : array-like of shape (n_rows,)
        The points' classes.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    scene = Scene(model, X, y, n_features=1)
    grid = scene.grid_line(0, _GRID_STEPS)
    probabilities = scene.probabilities(grid[:, None])
    changes = _class_changes(grid, scene.scores(grid[:, None]))
    n_classes = len(scene.classes)
    colours = _style.colours(n_classes)

    ax = _style.axes(ax)
    if n_classes == 2:
        ax.plot(grid, probabilities[:, 1], color=_style.INK, linewidth=2)
        heights = np.array([0.0, 1.0])
        quantity = f"probability of class {scene.classes[1]}"
    else:
        for curve, colour in zip(probabilities.T, colours):
            ax.plot(grid, curve, color=colour, linewidth=2)
        heights = -0.05 - min(0.04, 0.3 / n_classes) * np.arange(n_classes)
        quantity = "probability"
    for position in changes:
        ax.axvline(position, **_style.GUIDE)

    point_style = _style.point_style(len(scene.points))
    handles = []
    for k, colour in enumerate(colours):
        values = scene.points[scene.labels == k, 0]
        level = np.full(len(values), heights[k])
        handles.append(ax.scatter(values, level, color=colour, zorder=3, **point_style))

    ax.set(xlim=grid[[0, -1]], yticks=np.linspace(0, 1, 5))
    _style.label_axes(ax, scene.names[0], quantity)
    side = "left" if abs(probabilities[0, 1] - 0.5) > abs(probabilities[-1, 1] - 0.5) else "right"
    _style.legend(ax, handles, list(scene.classes), beside=n_classes > 2, loc=f"center {side}")
    return ax


def _class_changes(grid: NDArray[np.float64], scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Where the top score passes from one class to another; exact for linear scores."""
    winner = scores.argmax(axis=1)
    before = np.flatnonzero(winner[:-1] != winner[1:])
    after = before + 1
    lead = scores[before, winner[before]] - scores[before, winner[after]]
    lag = scores[after, winner[after]] - scores[after, winner[before]]
    return grid[before] + (grid[after] - grid[before]) * lead / (lead + lag)
