"""The textbook's model: rows have two classes, and X holds its own column of ones."""

import numpy as np
from numpy.typing import NDArray

from logreg_c._core.design import Design
from logreg_c._core.rows import Rows

def sigmoid(z: NDArray[np.float64], out: NDArray[np.float64] | None = None) -> NDArray[np.float64]:
    """These arrays, like theta below, are C-contiguous. NaN stays NaN."""

def ready_design(X: object, theta: object, *y: object) -> Design | None:
    """X, if all are float64 arrays that agree in shape. Python would take longer to check that
    than NumPy takes to compute with a hundred rows.
    """

def hypothesis(design: Design, theta: NDArray[np.float64]) -> NDArray[np.float64]: ...
def loss_and_gradient(rows: Rows, theta: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
    """The mean log loss and its gradient."""

def gradient_descent(
    rows: Rows, n_iter: int, alpha: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """(theta, losses). If the numbers overflow, it raises OverflowError."""
