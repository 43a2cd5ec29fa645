"""The warnings of this package. ``ConvergenceWarning`` is scikit-learn's."""

import inspect
import warnings

__all__ = ["DivergenceWarning", "SeparationWarning"]


class SeparationWarning(UserWarning):
    """Unpenalised columns separate the classes, so no finite coefficients are optimal."""


class DivergenceWarning(RuntimeWarning):
    """The step size of `gradient_descent` is too large for the data, so the loss rises."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, pointing at the nearest caller outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
