import numpy as np
from numpy.typing import NDArray

from logreg_c._core.rows import Rows

class Firth:
    """The log-likelihood plus half the log-determinant of the information, for two classes.

    X must have full rank, holds its own intercept, and should be well conditioned.
    """

    def __init__(self, rows: Rows) -> None: ...
    def maximise(
        self, position: NDArray[np.float64], normals: NDArray[np.float64]
    ) -> tuple[float, bool]:
        """Move `position` to the maximum, holding `normals @ position`: (value, converged).

        The rows of `normals` are orthonormal; rows of the identity hold single coefficients.
        """

    def limits(
        self, maximum: NDArray[np.float64], functions: NDArray[np.float64], drop: float
    ) -> NDArray[np.float64]:
        """The least and greatest of each of `functions @ position` within `drop` of the maximum.

        The result is (n_functions, 2), and NaN where Newton's method did not settle.
        """
