"""The regions that a classifier of two features gives to each class."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from logreg_c.plot import _style
from logreg_c.plot._scene import Scene

_GRID_STEPS = 300


def decision_boundary(model: Any, X: Any, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw the points, each class's region, and the lines between the regions.

    Parameters
    ----------
    model : fitted classifier, pipeline, or array-like
        A model of two features and any number of classes, or a textbook ``theta``. A model
        fitted with an offset is drawn at an offset of 0.
    X : array-like or DataFrame of shape (n_rows, 2)
        The points; column names label the axes. It may also hold a column of ones. If
        ``theta`` is one longer than a row of X, its first value is the intercept.
    y : array-like of shape (n_rows,)
        The points' classes.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    scene = Scene(model, X, y, n_features=2)
    across, up = np.meshgrid(scene.grid_line(0, _GRID_STEPS), scene.grid_line(1, _GRID_STEPS))
    scores = scene.scores(np.column_stack([across.ravel(), up.ravel()]))
    runner_up, best = np.sort(scores, axis=1)[:, -2:].T
    # Ties go as in `predict`: to the second of two classes, or to the first of many.
    winner = scores[:, 1] >= scores[:, 0] if scores.shape[1] == 2 else scores.argmax(axis=1)

    ax = _style.axes(ax)
    point_style = _style.point_style(len(scene.points))
    handles = []
    for k, colour in enumerate(_style.colours(len(scene.classes))):
        # Contours of a class's lead are straight; those of the labels would be staircases.
        lead = (scores[:, k] - np.where(winner == k, runner_up, best)).reshape(across.shape)
        if lead.max() > 0:
            ax.contourf(across, up, lead, [0, 2 * lead.max()], colors=[colour], alpha=0.14)
            if k > 0 and lead.min() < 0:
                ax.contour(across, up, lead, [0], colors=_style.INK, linewidths=1.3, zorder=3)
        handles.append(ax.scatter(*scene.points[scene.labels == k].T, color=colour, **point_style))

    ax.set(xlim=across[0, [0, -1]], ylim=up[[0, -1], 0])
    _style.label_axes(ax, *scene.names)
    # matplotlib's search for a free corner is slow among many points.
    _style.legend(ax, handles, list(scene.classes), beside=len(scene.points) > 2000)
    return ax
