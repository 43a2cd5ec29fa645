import numpy as np
from numpy.typing import NDArray

from logreg_c._core.rows import Rows

class Descent:
    """Stochastic descent on  sum(weight * log loss) + sum(factor * coef**2 / 2) / C.

    It updates `coef`, which is (n_features, n_scores), `intercept` and `history` in place.
    `history` is (n_features + 1, 4) and starts as zeros; `centred` starts empty. The sum runs over
    `rows`, the rows in `history`, and rows of total weight `inherited` that `coef` was fitted to
    before `history` began. Unusable values raise DataError, perhaps after some steps.
    """

    def __init__(
        self,
        rows: Rows,
        coef: NDArray[np.float64],
        intercept: NDArray[np.float64],
        history: NDArray[np.float64],
        centred: NDArray[np.intp],
        inherited: float,
        fit_intercept: bool,
        C: float,
        factors: NDArray[np.float64] | None,
        batch_size: int,
    ) -> None: ...
    def run(self, seed: int) -> int:
        """Make one pass, and return the next seed. Later passes count no row again."""

    def centred(self) -> NDArray[np.intp]:
        """The columns that are being centred, for the next `Descent` with this history."""

    def objective(self) -> float:
        """The objective on `rows` alone, over their total weight."""

def distant_centres(rows: Rows) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The columns whose typical value dwarfs their spread, and those values."""
