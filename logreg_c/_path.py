"""Fits along a grid of C."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from logreg_c._core.fit import Problem
from logreg_c._diagnosis import report
from logreg_c._estimator import LogisticRegression, PerFeature
from logreg_c._grid import as_grid
from logreg_c._input.numbers import Floats
from logreg_c._parameters import check_parameters
from logreg_c._progress import ProgressBar
from logreg_c._trace import Point, trace
from logreg_c._training import TrainingSet, make_problem, training_set


class RegularizationPath:
    """The fits that `regularization_path` returns, by ascending C.

    Attributes
    ----------
    Cs : ndarray of shape (n_Cs,)
        The grid, ascending.
    coefs : ndarray of shape (n_Cs, n_scores, n_features)
        One score for two classes, else one for each class. Sparse fits are stored sparse, and
        made dense when this is first read; `model` and `coefs_of` avoid that.
    intercepts : ndarray of shape (n_Cs, n_scores)
    n_nonzero : ndarray of shape (n_Cs,)
        The number of non-zero coefficients, over all scores.
    deviance : ndarray of shape (n_Cs,)
        Twice the weighted sum of the log loss on the training rows.
    n_iter : ndarray of shape (n_Cs,)
    active : ndarray
        The positions of the features that have a non-zero coefficient at some C.
    classes : ndarray of shape (n_classes,)
    feature_names : ndarray of shape (n_features,) or None
    l1_ratio : float
    """

    def __init__(
        self, Cs: Floats, points: list[Point], data: TrainingSet, template: LogisticRegression
    ) -> None:
        self.Cs = Cs
        self.intercepts: Floats = np.array([point.intercept for point in points])
        self.n_nonzero: NDArray[np.intp] = np.array([point.n_nonzero for point in points])
        self.deviance: Floats = np.array([2 * point.loss for point in points])
        self.n_iter: NDArray[np.intp] = np.array([point.n_iter for point in points])
        self.classes = data.classes
        self.feature_names = data.feature_names
        self.l1_ratio = template.l1_ratio or 0.0
        self._points = points
        self._template = template
        self._uses_offset = data.has_offsets
        self._total_weight = data.rows().total_weight

    @cached_property
    def coefs(self) -> Floats:
        coefs = np.zeros((len(self._points), *self._points[0].shape))
        for point, zeros in zip(self._points, coefs):
            point.write_coef(zeros)
        return coefs

    @cached_property
    def active(self) -> NDArray[np.intp]:
        n_scores, n_features = self._points[0].shape
        nonzero = np.zeros(n_features * n_scores, dtype=bool)
        for point in self._points:
            nonzero[point.positions] |= point.values != 0
        return np.flatnonzero(nonzero.reshape(n_features, n_scores).any(axis=1))

    def coefs_of(self, positions: Sequence[int] | NDArray[np.integer]) -> Floats:
        """Give ``coefs[:, :, positions]`` without making the whole path dense.

        Parameters
        ----------
        positions : sequence of int
            Columns of X.

        Returns
        -------
        ndarray of shape (n_Cs, n_scores, len(positions))
        """
        return np.array([point.coef()[:, positions] for point in self._points])

    def model(self, index: int) -> LogisticRegression:
        """Give the fit at ``Cs[index]`` as an estimator, which can predict, save and export.

        Parameters
        ----------
        index : int
            A position in `Cs`.

        Returns
        -------
        LogisticRegression
        """
        point = self._points[index]
        model: LogisticRegression = clone(self._template).set_params(C=float(self.Cs[index]))
        intercept = point.intercept.copy()
        model._set_model(
            point.coef(), intercept, self.classes, self.feature_names, self._uses_offset
        )
        model.n_iter_ = np.array([point.n_iter], dtype=np.int32)
        model.solver_, model.n_samples_seen_ = point.solver, self._total_weight
        return model

    def __repr__(self) -> str:
        return (
            f"<RegularizationPath: {len(self.Cs)} fits, C from {self.Cs[0]:.3g} to "
            f"{self.Cs[-1]:.3g}, {self.n_nonzero[0]} to {self.n_nonzero[-1]} non-zeros>"
        )


def regularization_path(
    X: Any,
    y: ArrayLike,
    l1_ratio: float = 1.0,
    Cs: int | ArrayLike = 100,
    *,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    fit_intercept: bool = True,
    class_weight: Mapping[Any, float] | str | None = None,
    penalty_factor: PerFeature = None,
    lower_bounds: PerFeature = None,
    upper_bounds: PerFeature = None,
    standardize: bool = False,
    solver: str = "auto",
    tol: float = 1e-4,
    max_iter: int | None = None,
    verbose: int = 0,
) -> RegularizationPath:
    """Fit `LogisticRegression` at many values of C, each as accurately as a fit of its own.

    Parameters
    ----------
    X, y, sample_weight, offset
        As for `LogisticRegression.fit`.
    l1_ratio : float, default=1.0
        The share of L1 in the penalty: 1 is the lasso and 0 is ridge.
    Cs : int or sequence of float, default=100
        The values of C, or how many to choose from the data. A chosen grid starts at the last
        model with no penalised coefficient (under ridge, close to it), and runs on until the fit
        stops improving.
    fit_intercept, class_weight, penalty_factor, lower_bounds, upper_bounds, standardize
        As for `LogisticRegression`.
    solver, tol, max_iter
        As for `LogisticRegression`, at each C.
    verbose : int, default=0
        Whether to show a progress bar.

    Returns
    -------
    RegularizationPath

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> path = regularization_path(*load_iris(return_X_y=True), Cs=20)
    >>> path.coefs.shape, int(path.n_nonzero[0])
    ((20, 3, 4), 0)
    """
    options = LogisticRegression(
        l1_ratio=l1_ratio,
        fit_intercept=fit_intercept,
        class_weight=class_weight,
        penalty_factor=penalty_factor,
        lower_bounds=lower_bounds,
        upper_bounds=upper_bounds,
        standardize=standardize,
        solver=solver,
        tol=tol,
        max_iter=max_iter,
        verbose=verbose,
    )
    check_parameters("regularization_path", vars(options))
    l1_ratio = l1_ratio or 0.0
    with training_set(X, y, sample_weight, offset, options) as data:

        def new_problem() -> Problem:
            return make_problem(data.rows(), data.features, options)

        grid = np.sort(as_grid(Cs, [l1_ratio], new_problem))
        bar = ProgressBar(len(grid), shown=bool(verbose))
        points, shortfalls = trace(new_problem(), grid, l1_ratio, options, lambda *_: bar.advance())
    report(shortfalls, data.features, len(grid))
    return RegularizationPath(grid, points, data, options)
