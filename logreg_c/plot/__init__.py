"""Pictures of fits, drawn with matplotlib. Each function takes ``ax=None`` and returns the Axes."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError(
        "logreg_c.plot needs matplotlib: pip install matplotlib", name="matplotlib"
    )

from logreg_c.plot._cross_validation import cross_validation
from logreg_c.plot._decision_boundary import decision_boundary
from logreg_c.plot._loss_curve import loss_curve
from logreg_c.plot._odds_ratios import odds_ratios
from logreg_c.plot._path import path
from logreg_c.plot._probability_curve import probability_curve

__all__ = [
    "cross_validation",
    "decision_boundary",
    "loss_curve",
    "odds_ratios",
    "path",
    "probability_curve",
]
