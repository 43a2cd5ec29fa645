"""Held-out scores against C."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from logreg_c.plot import _style

if TYPE_CHECKING:
    from logreg_c import LogisticRegressionCV


def cross_validation(model: LogisticRegressionCV, ax: Axes | None = None) -> Axes:
    """Draw the mean held-out score against C, with standard errors, and mark the choice.

    Each ``l1_ratio`` gets its own curve. Higher scores are better.

    Parameters
    ----------
    model : LogisticRegressionCV
        A fitted model.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not hasattr(model, "Cs") or not hasattr(model, "fit"):
        raise TypeError(f"Expected a LogisticRegressionCV, not a {type(model).__name__}.")
    check_is_fitted(model, "mean_scores_")
    ratios = model.l1_ratios_
    C, ratio = np.ravel(model.C_)[0], np.ravel(model.l1_ratio_)[0]

    ax = _style.axes(ax)
    ax.set_xscale("log")
    handles: list[Artist] = []
    for means, errors, colour in zip(
        model.mean_scores_, model.score_errors_, _style.colours(len(ratios))
    ):
        bars = ax.errorbar(model.Cs_, means, errors, fmt="o-", color=colour, ms=3, linewidth=1.2)
        bars.lines[2][0].set_alpha(0.4)
        handles.append(bars.lines[0])
    handles.append(ax.axvline(C, **_style.GUIDE))

    names = ["mean and standard error", f"chosen: C = {C:.3g}"]
    if len(ratios) > 1:
        names = [*(f"l1_ratio = {r:g}" for r in ratios), f"{names[-1]}, l1_ratio = {ratio:g}"]
    _style.label_axes(ax, _style.C_LABEL, f"held-out {_score_name(model.scoring)}")
    _style.legend(ax, handles, names)
    return ax


def _score_name(scoring: Any) -> str:
    if scoring is None:
        return "accuracy"
    if not isinstance(scoring, str):
        return "score"
    name = "neg_log_loss" if scoring in ("auto", "warn") else scoring
    return name.replace("neg_", "negative ").replace("_", " ")
