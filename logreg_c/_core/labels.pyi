from typing import Any

import numpy as np
from numpy.typing import NDArray

def encode_small_integers(y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.float64]] | None:
    """(classes, targets) for a flat numeric or boolean y of whole numbers 0 .. 255, else None."""
