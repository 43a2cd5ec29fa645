from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from logreg_c._core.rows import Rows

CONVERGED: int
ITERATION_LIMIT: int
STALLED: int
SEPARATED: int
IMPRECISE: int
CANCELLED: int

class Result:
    """A fit, in the user's units. Every number is finite, whatever the status.

    CONVERGED: the accuracy promise is confirmed. ITERATION_LIMIT: `max_iter` cut it short.
    STALLED: the solver gave up unconfirmed. SEPARATED: no optimum exists. IMPRECISE: float64
    coefficients cannot hold the optimum. CANCELLED: the callback asked to stop.
    """

    status: int
    coef: NDArray[np.float64]  # (n_scores, n_features)
    intercept: NDArray[np.float64]  # (n_scores,)
    n_iter: int
    loss: float  # the weighted sum of the log loss, without the penalty
    loss_curve: NDArray[
        np.float64
    ]  # (loss + penalty / C) / total weight, at the start and after each iteration
    columns: list[int]  # SEPARATED or IMPRECISE: the columns at fault
    solver: str  # the method that finished the fit

class Problem:
    """Minimise  sum(weight * log loss) + sum(factor * (r * |coef| + (1 - r) * coef**2 / 2)) / C.

    `l1_factors` and `l2_factors` give `factor` for each feature in the two terms (default 1).
    `lower` and `upper` have the shape of `coef`; equal bounds fix a coefficient. A positive
    `intercept_scaling` penalises intercept / intercept_scaling as a coefficient. A class with no
    weight gets a probability near 0, and the rest fit as if it were absent.

    NaN, infinity or an unusable magnitude in X raises DataError, here or in `solve`.
    """

    def __init__(
        self,
        rows: Rows,
        fit_intercept: bool = True,
        l1_factors: NDArray[np.float64] | None = None,
        l2_factors: NDArray[np.float64] | None = None,
        lower: NDArray[np.float64] | None = None,
        upper: NDArray[np.float64] | None = None,
        intercept_scaling: float = 0.0,
    ) -> None: ...
    def solve(
        self,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int = -1,
        start: tuple[NDArray[np.float64], NDArray[np.float64]] | None = None,
        callback: Callable[[int, float], object] | None = None,
    ) -> Result:
        """Fit at one C, which may be infinite. A negative `max_iter` sets no limit.

        `solver` is "auto", "gd", "lbfgs" or "newton-cholesky"; each takes any penalty. `start` is
        a hint, (coef, intercept), dropped if it is the wrong shape or fits badly. Without one, a
        later call continues from the earlier ones, so a path is a loop over ascending C.
        `callback(iteration, objective)` runs after each iteration; a true result cancels the fit.
        """

    def entry_C(self, l1_ratio: float) -> float:
        """The largest C at which every L1-penalised coefficient is still zero; may be infinite."""
