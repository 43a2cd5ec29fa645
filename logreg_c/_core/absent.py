"""Classes without weight. The others fit as if they did not exist, and they trail far behind."""

import numpy as np
from numpy.typing import NDArray

from logreg_c._core.predict import SCORES, predict
from logreg_c._core.rows import Rows

Floats = NDArray[np.float64]

_MARGIN = 40.0  # A class this far behind has a probability under rounding.


class AbsentClasses:
    def __init__(self, rows: Rows, lower: Floats | None, upper: Floats | None) -> None:
        self.rows = rows
        self.present = np.flatnonzero(rows.class_totals())
        self.bounded = lower is not None or upper is not None
        shape = rows.n_scores, rows.n_features
        self.lower = np.broadcast_to(-np.inf if lower is None else lower, shape)
        self.upper = np.broadcast_to(np.inf if upper is None else upper, shape)

    def present_bounds(self) -> tuple[Floats | None, Floats | None]:
        if not self.bounded:
            return None, None
        lower, upper = self.lower[self.present], self.upper[self.present]
        if len(self.present) == 2:  # The one score is the difference of two.
            return lower[1] - upper[0], upper[1] - lower[0]
        return lower, upper

    def constant_model(self) -> tuple[Floats, Floats]:
        """The model when only one class has weight."""
        coef = np.clip(0.0, self.lower, self.upper)
        if self.rows.n_scores > 1:
            return coef, self._trailing(coef, np.zeros(self.rows.n_scores))
        sign = 1.0 if self.present[0] else -1.0
        return coef, sign * (
            _MARGIN + np.max(-sign * self._scores(coef, np.zeros(1)), keepdims=True)
        )

    def whole_model(self, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
        """From the model of the classes present. An absent class follows their mean score."""
        if len(self.present) == 2:  # Split the one score evenly, as far as the bounds allow.
            lower, upper, score = self.lower[self.present], self.upper[self.present], coef[0]
            least = np.maximum(lower[0], lower[1] - score)
            first = np.clip(-score / 2, least, np.minimum(upper[0], upper[1] - score))
            coef, intercept = np.array([first, first + score]), intercept * np.array([-0.5, 0.5])
        all_coef = np.clip(coef.mean(axis=0), self.lower, self.upper)
        all_intercepts = np.full(self.rows.n_scores, intercept.mean())
        all_coef[self.present], all_intercepts[self.present] = coef, intercept
        return all_coef, self._trailing(all_coef, all_intercepts)

    def _trailing(self, coef: Floats, intercept: Floats) -> Floats:
        scores = self._scores(coef, intercept).reshape(-1, self.rows.n_scores)
        drops = _MARGIN + (scores - scores[:, self.present].max(axis=1, keepdims=True)).max(axis=0)
        drops[self.present] = 0
        return intercept - drops

    def _scores(self, coef: Floats, intercept: Floats) -> Floats:
        """Of every row, if offsets or bounds could put an absent class ahead; else zeros."""
        if self.rows.remote or not (self.bounded or self.rows.has_offsets):
            return np.zeros(self.rows.n_scores)
        return predict(self.rows.design, coef, intercept, SCORES, self.rows.arrays[2])
