"""Logistic regression for inference: formulas, standard errors, odds ratios and Firth's method."""

try:
    import formulaic  # noqa: F401  (it brings pandas)
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "logreg_c.logit needs formulaic and pandas: pip install formulaic pandas"
    ) from error

from logreg_c.stats.entry import logit
from logreg_c.stats.hypotheses import ChiSquaredTest
from logreg_c.stats.result import LogitResult
from logreg_c.stats.summary import Summary

__all__ = ["ChiSquaredTest", "LogitResult", "Summary", "logit"]
