"""Fast logistic regression that reaches the optimum at its default settings.

Names are imported on first use: scikit-learn takes a second to load, and the textbook functions
do not need it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Not lazy: threadpoolctl can limit only an OpenMP runtime that is loaded already.
from logreg_c._core import threads as _threads  # noqa: F401

__version__ = "0.1.0"

if TYPE_CHECKING:
    from sklearn.exceptions import ConvergenceWarning as ConvergenceWarning

    from logreg_c import plot as plot
    from logreg_c._config import show_config as show_config
    from logreg_c._cv import LogisticRegressionCV as LogisticRegressionCV
    from logreg_c._estimator import LogisticRegression as LogisticRegression
    from logreg_c._export import load as load
    from logreg_c._headers import get_include as get_include
    from logreg_c._path import RegularizationPath as RegularizationPath
    from logreg_c._path import regularization_path as regularization_path
    from logreg_c._textbook import binary_cross_entropy as binary_cross_entropy
    from logreg_c._textbook import gradient as gradient
    from logreg_c._textbook import gradient_descent as gradient_descent
    from logreg_c._textbook import hypothesis as hypothesis
    from logreg_c._textbook import sigmoid as sigmoid
    from logreg_c.exceptions import DivergenceWarning as DivergenceWarning
    from logreg_c.exceptions import SeparationWarning as SeparationWarning
    from logreg_c.stats import logit as logit

_MODULE_OF = {
    "ConvergenceWarning": "sklearn.exceptions",
    "DivergenceWarning": "logreg_c.exceptions",
    "LogisticRegression": "logreg_c._estimator",
    "LogisticRegressionCV": "logreg_c._cv",
    "RegularizationPath": "logreg_c._path",
    "SeparationWarning": "logreg_c.exceptions",
    "binary_cross_entropy": "logreg_c._textbook",
    "get_include": "logreg_c._headers",
    "gradient": "logreg_c._textbook",
    "gradient_descent": "logreg_c._textbook",
    "hypothesis": "logreg_c._textbook",
    "load": "logreg_c._export",
    "logit": "logreg_c.stats",
    "regularization_path": "logreg_c._path",
    "show_config": "logreg_c._config",
    "sigmoid": "logreg_c._textbook",
}
_SUBPACKAGES = ("plot", "stats")

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:
    # `import *` must work without the optional dependencies of logit.
    __all__ = [name for name in _MODULE_OF if name != "logit"]

    def __getattr__(name: str) -> Any:
        if name in _SUBPACKAGES:
            return import_module(f"{__name__}.{name}")
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_MODULE_OF[name]), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULE_OF})
