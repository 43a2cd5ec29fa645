"""`logit`, the one way in."""

import sys
from collections import ChainMap
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from logreg_c._input.features import Features
from logreg_c._input.per_feature import as_bounds
from logreg_c.exceptions import SeparationWarning, warn
from logreg_c.stats.covariance import KINDS
from logreg_c.stats.model import Model, Study, columns_named
from logreg_c.stats.result import LogitResult
from logreg_c.stats.sample import Floats
from logreg_c.stats.study import from_formula, from_matrix
from logreg_c.stats.summary import aliasing_note, separation_note

_MOST_COEFFICIENTS = 10_000


def logit(
    formula_or_X: Any,
    y: Any = None,
    *,
    data: Any = None,
    event: Any = None,
    reference: Any = None,
    trials: Any = None,
    weights: Any = None,
    offset: Any = None,
    cov: Literal["HC0", "HC1", "HC2", "HC3"] | None = None,
    cluster: Any = None,
    firth: bool = False,
    lower_bounds: Any = None,
    upper_bounds: Any = None,
) -> LogitResult:
    """Fit an unpenalised logistic regression, for inference.

    Rows with a missing value in any input are dropped, with a warning that counts them.

    Parameters
    ----------
    formula_or_X : str, or array or DataFrame of shape (n_rows, n_features)
        A formula such as ``"low ~ age + C(race) * smoke"``, or numeric columns, to which an
        intercept is added. A formula runs as Python code, so it must come from someone you trust.
    y : array of shape (n_rows,), optional
        The outcome that goes with X. After a formula, this place takes `data`.
    data : DataFrame or dict, optional
        The columns that the formula names.
    event : label, optional
        Which of two outcomes is modelled. By default the later, in sorted or category order.
    reference : label, optional
        The class that the others are compared with. By default the first.
    trials : str or array, optional
        The number of trials in each row; the outcome then counts the successes.
    weights : str or array, optional
        Frequency weights: whole numbers, the same as repeating rows.
    offset : str or array, optional
        A known term added to each row's log odds.
    cov : {"HC0", "HC1", "HC2", "HC3"}, optional
        A sandwich covariance in place of the model's own.
    cluster : str or array, optional
        Group labels, for the clustered covariance: HC0 times G / (G - 1).
    firth : bool, default=False
        Maximise Firth's penalised likelihood, whose estimates are finite under separation.
    lower_bounds, upper_bounds : float, array or dict, optional
        Limits on the coefficients but the intercept: one for all, one each, or by term.

    Returns
    -------
    LogitResult

    Examples
    --------
    >>> import logreg_c
    >>> doses = {"dose": [1, 2, 4, 8], "dead": [1, 4, 9, 17], "n": [20, 20, 20, 20]}
    >>> result = logreg_c.logit("dead ~ log2(dose)", data=doses, trials="n")
    >>> result.coef.index.tolist()
    ['Intercept', 'log2(dose)']
    """
    is_bounded = lower_bounds is not None or upper_bounds is not None
    _check_options(cov, cluster is not None, firth, is_bounded)
    given = {"trials": trials, "weights": weights, "offset": offset, "cluster": cluster}
    options = {name: value for name, value in given.items() if value is not None}
    if isinstance(formula_or_X, str):
        if (y is None) == (data is None):
            raise TypeError("A formula needs one table: logit(formula, data=frame).")
        frame = sys._getframe(1)
        caller = ChainMap(dict(frame.f_locals), frame.f_globals)
        table = y if data is None else data
        study = from_formula(formula_or_X, table, caller, options, event, reference)
    elif y is None or data is not None:
        raise TypeError("Call logit(formula, data=frame) or logit(X, y).")
    else:
        study = from_matrix(formula_or_X, y, options, event, reference)
    _check_outcome(study, cov, firth)

    bounds = _read_bounds(study, lower_bounds, upper_bounds) if is_bounded else None
    model = Model(study, bool(firth), cov if cluster is None else "HC0", bounds)
    if not model.kept.all():
        warn(aliasing_note(model))
    if model.separation is not None:
        warn(separation_note(model), SeparationWarning)
    return LogitResult(model)


def _check_options(cov: Any, is_clustered: bool, firth: Any, is_bounded: bool) -> None:
    if cov is not None and not (isinstance(cov, str) and cov in KINDS):
        raise ValueError(f"cov must be None or one of {KINDS}, not {cov!r}; or use cluster=.")
    if not isinstance(firth, bool | np.bool_):
        raise TypeError(f"firth must be True or False, not {firth!r}.")
    if is_clustered and cov not in (None, "HC0"):
        raise ValueError(f"cluster= is HC0 times G/(G-1), and cannot be combined with cov={cov!r}.")
    if firth and (is_clustered or cov is not None):
        raise ValueError(
            "Firth's estimates have no valid sandwich covariance: drop cov= or cluster=."
        )
    if firth and is_bounded:
        raise ValueError("Firth's correction has no valid theory under bounds: drop one of them.")


def _check_outcome(study: Study, cov: str | None, firth: bool) -> None:
    sample = study.sample
    if sample.n_classes > 2 and (firth or cov in ("HC2", "HC3")):
        raise ValueError(
            f"{'firth=True' if firth else f'cov={cov!r}'} needs two classes, but "
            f"{study.outcome.name} has {sample.n_classes}."
        )
    if sample.n_coefficients > _MOST_COEFFICIENTS:
        raise ValueError(
            f"The model has {sample.n_coefficients} coefficients; logit, which inverts their "
            f"information matrix, takes {_MOST_COEFFICIENTS}. Use LogisticRegression."
        )


def _read_bounds(study: Study, *options: Any) -> tuple[Floats, Floats] | None:
    encoder, n_scores = study.encoder, study.sample.n_classes - 1
    first = int(encoder.has_intercept)

    def by_column(option: Any) -> Any:
        if not isinstance(option, Mapping):
            return option
        named = {j: v for name, v in option.items() for j in columns_named(encoder, name)}
        if first and 0 in named:
            raise ValueError("The intercept cannot be bounded.")
        return {encoder.columns[j]: value for j, value in named.items()}

    features = Features(study.sample.X[:1, first:])
    features.columns = encoder.columns[first:]
    bounds = np.full((2, n_scores, len(encoder.columns)), [[[-np.inf]], [[np.inf]]])
    bounds[:, :, first:] = as_bounds(
        by_column(options[0]), by_column(options[1]), features, n_scores
    )
    return (bounds[0].ravel(), bounds[1].ravel()) if np.isfinite(bounds).any() else None
