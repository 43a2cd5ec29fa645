import numpy as np
from numpy.typing import NDArray

from logreg_c._core.rows import Rows

def column_deviations(rows: Rows) -> NDArray[np.float64]:
    """Weighted standard deviations; exactly 0 for a constant column. CSR must have no repeats."""

def derivatives(
    rows: Rows,
    coef: NDArray[np.float64],
    intercept: NDArray[np.float64],
    centre: NDArray[np.float64],
) -> tuple[float, NDArray[np.float64], NDArray[np.float64]]:
    """The summed log loss, its gradient and its Hessian, for the columns [X - centre, 1].

    `intercept` belongs to the centred columns. Variables go class by class, the intercept last.
    """
