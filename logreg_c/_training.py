"""Where X, y and the options of a fit become the core's `Rows` and `Problem`."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from logreg_c._core.errors import DataError
from logreg_c._core.fit import Problem, Result
from logreg_c._core.moments import column_deviations
from logreg_c._core.rows import Rows
from logreg_c._input.features import Features, is_dask
from logreg_c._input.labels import encode_labels
from logreg_c._input.numbers import Floats
from logreg_c._input.per_feature import as_bounds, as_penalty_factors
from logreg_c._input.per_row import (
    as_offsets,
    as_weights,
    class_weights,
    length_error,
    weigh_by_class,
)
from logreg_c._input.sparse import without_repeats
from logreg_c._parameters import SOLVERS, is_unset
from logreg_c.exceptions import warn

# Beyond this many classes, most of them of one row, y is taken for a column of identifiers.
_MOST_SINGLETON_CLASSES = 1000


class Options(Protocol):
    """The parameters that every kind of fit shares. The estimators are their own options."""

    class_weight: Any
    fit_intercept: bool
    intercept_scaling: float
    lower_bounds: Any
    max_iter: int | None
    penalty_factor: Any
    solver: str
    standardize: bool
    tol: float
    upper_bounds: Any


class TrainingSet:
    """Data in memory, converted once, from which any number of `Rows` can be made.

    `weights` is `sample_weights` times the class weights. Use it in a ``with`` block, so that
    errors from the core name their column.
    """

    def __init__(self, X: Any, y: Any, sample_weight: Any, offset: Any, options: Options) -> None:
        self.features = Features(X)
        self.feature_names = self.features.names()
        self.classes, self.targets = encode_labels(y)
        n_rows = self.features.matrix.shape[0]
        if len(self.targets) != n_rows:
            raise length_error("y", len(self.targets), n_rows)
        check_class_count(self.classes, n_rows, options.solver)
        self.offsets = as_offsets(offset, n_rows, len(self.classes))
        self.has_offsets = self.offsets is not None
        self.weights = self.sample_weights = as_weights(sample_weight, n_rows)
        if options.class_weight is not None:
            # Making the rows checks the sample weights, before a class weight of 0 can hide one.
            by_class = class_weights(options.class_weight, self.classes, self.rows().class_totals())
            self.weights = weigh_by_class(by_class, self.targets, self.sample_weights)
        if options.standardize and not isinstance(self.features.matrix, np.ndarray):
            self.features.design()  # Checks the structure, before SciPy walks it.
            self.features.matrix = without_repeats(self.features.matrix)

    def __enter__(self) -> TrainingSet:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, DataError):
            self.features.name_column(error)

    def rows(self, repeats: NDArray[Any] | None = None) -> Rows:
        """The rows, each counted `repeats` times (0 holds it out)."""
        weights = self.weights
        if repeats is not None:
            weights = repeats.astype(np.float64) if weights is None else weights * repeats
        return Rows(self.features.design(), self.targets, len(self.classes), weights, self.offsets)


def training_set(X: Any, y: Any, sample_weight: Any, offset: Any, options: Options) -> TrainingSet:
    """The data where it is: in memory, or on Dask's workers."""
    if is_dask(X):
        from logreg_c._dask.training import DaskTrainingSet

        return DaskTrainingSet(X, y, sample_weight, offset, options)
    return TrainingSet(X, y, sample_weight, offset, options)


def check_class_count(classes: NDArray[Any], n_rows: int, solver: str) -> None:
    if len(classes) == 2:
        return
    if len(classes) == 1:
        raise ValueError(
            "A fit needs samples of at least 2 classes in the data, but the data contains only "
            f"one class: {classes.tolist()[0]!r}."
        )
    if solver == "liblinear":
        raise ValueError(
            "The 'liblinear' solver does not support multiclass classification. Only binary "
            "classification is supported. Use solver='auto' for the multinomial model, or wrap "
            "the estimator in OneVsRestClassifier."
        )
    if len(classes) > max(n_rows / 2, 20):
        message = (
            f"y has {len(classes)} classes in {n_rows} rows. It looks like a column of "
            "identifiers or a regression target, not like class labels."
        )
        if len(classes) > _MOST_SINGLETON_CLASSES:
            raise ValueError(message)
        warn(message)


def make_problem(rows: Rows, features: Features, options: Options) -> Problem:
    """The objective on `rows`, at any C. `features` only lends the columns their names."""
    if options.solver == "sgd":
        raise ValueError("Paths and cross-validation need an exact solver, not 'sgd'. Use 'auto'.")
    l1_factors = l2_factors = as_penalty_factors(options.penalty_factor, features)
    lower, upper = as_bounds(options.lower_bounds, options.upper_bounds, features, rows.n_scores)
    if options.standardize:
        l1_factors, l2_factors = _standardized(l1_factors, rows, features)
    penalise_intercept = options.solver == "liblinear" and options.fit_intercept
    scaling = 0.0
    if penalise_intercept:
        scaling = 1.0 if is_unset(options.intercept_scaling) else options.intercept_scaling
    return Problem(rows, options.fit_intercept, l1_factors, l2_factors, lower, upper, scaling)


def _standardized(factors: Floats | None, rows: Rows, features: Features) -> tuple[Floats, Floats]:
    """The factors of both penalties on coefficient * deviation; a constant column is left alone."""
    deviations = column_deviations(rows)
    deviations[deviations == 0] = 1.0
    if extreme := np.flatnonzero((deviations < 1e-150) | (deviations > 1e150)).tolist():
        raise ValueError(
            f"float64 cannot hold the variance of {features.describe(extreme)}, which "
            "standardize=True needs. Change the units."
        )
    l1_factors = deviations if factors is None else factors * deviations
    return l1_factors, l1_factors * deviations


def solve(
    problem: Problem,
    C: float,
    l1_ratio: float,
    options: Options,
    start: tuple[Floats, Floats] | None = None,
    callback: Callable[[int, float], object] | None = None,
) -> Result:
    """Fit at one C, with the solver and the limits that `options` asks for."""
    max_iter = -1 if options.max_iter is None else min(options.max_iter, 2**31 - 1)
    solver = SOLVERS[options.solver]
    return problem.solve(C, l1_ratio, solver, options.tol, max_iter, start, callback)
