"""The objective over the iterations of a fit."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from logreg_c.plot import _style


def loss_curve(model_or_losses: Any, ax: Axes | None = None) -> Axes:
    """Draw the loss at each iteration.

    Parameters
    ----------
    model_or_losses : fitted estimator or array-like of shape (n_iterations,)
        An estimator with ``loss_curve_``, or the losses that ``gradient_descent`` returns.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure. Pass the same Axes again to compare fits.

    Returns
    -------
    matplotlib.axes.Axes
    """
    losses, quantity = model_or_losses, "mean log loss"
    if hasattr(model_or_losses, "fit"):
        check_is_fitted(model_or_losses, "loss_curve_")
        losses, quantity = model_or_losses.loss_curve_, "objective (mean log loss and penalty)"
    if np.asarray(losses, dtype=object).ndim != 1 or len(losses) == 0 or np.ndim([*losses][0]):
        raise ValueError(
            "Expected a fitted model, or a flat, non-empty sequence of losses, as in: "
            "theta, losses = gradient_descent(X, y)."
        )

    ax = _style.axes(ax)
    marker = "o" if len(losses) <= 40 else None
    ax.plot(np.asarray(losses, dtype=np.float64), linewidth=2, marker=marker, markersize=4)
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    _style.label_axes(ax, "iteration", quantity)
    return ax
