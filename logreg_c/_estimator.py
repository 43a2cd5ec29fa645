"""The estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from logreg_c._core.fit import CONVERGED
from logreg_c._diagnosis import Shortfall, report
from logreg_c._input.numbers import Floats
from logreg_c._parameters import check_parameters, penalty_of
from logreg_c._progress import IterationLog
from logreg_c._stream import StreamingClassifier
from logreg_c._training import make_problem, solve, training_set

PerFeature = ArrayLike | Mapping[Any, ArrayLike] | None


class LogisticRegression(StreamingClassifier):
    """Logistic regression for any number of classes, as a scikit-learn estimator.

    It minimises ``C * sum(weight * log loss) + l1_ratio * |coef|_1 + (1 - l1_ratio) *
    |coef|_2^2 / 2``, with a free intercept. Columns need no scaling.

    Parameters
    ----------
    penalty : {"auto", "l1", "l2", "elasticnet", None}, default="auto"
        Another way to set the penalty. "auto" goes by `C` and `l1_ratio`; "l1" and "l2" replace
        `l1_ratio`; None replaces `C` with infinity.
    C : float, default=1.0
        The inverse strength of the penalty. ``np.inf`` fits without one.
    alpha : float, optional
        ``1 / C``, as scikit-learn 1.10 spells it. Set one or the other.
    l1_ratio : float, default=0.0
        The share of L1 in the penalty: 0 is ridge and 1 is the lasso.
    dual : bool, default=False
        Accepted for scikit-learn's sake. The optimum does not depend on it.
    tol : float, default=1e-4
        At the default, a fit ends within 1e-6 (relative) of the optimal objective and within 1e-3
        of every optimal training probability, or warns. Smaller values tighten both.
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    intercept_scaling : float, default=1
        Under ``solver="liblinear"``, ``intercept / intercept_scaling`` is penalised like a
        coefficient. Other solvers ignore it.
    class_weight : dict or "balanced", optional
        Multiplies the weight of each row by that of its class. "balanced" gives every class the
        same total weight.
    random_state : int or RandomState, optional
        Shuffles the rows for "sgd" and `partial_fit`. The exact solvers use no randomness.
    solver : str, default="auto"
        "auto", "gd", "lbfgs" or "newton-cholesky", each under any penalty. scikit-learn's
        "newton-cg", "sag", "saga" and "liblinear" run "auto" on their own objective. "sgd" is
        mini-batch descent under L2 or no penalty; it alone is approximate.
    max_iter : int, optional
        The most iterations. By default a fit runs until it converges or stalls.
    verbose : int, default=0
        1 prints the objective twice a second, and 2 at every iteration.
    warm_start : bool, default=False
        Start from the last fit if that helps. It never changes the answer.
    n_jobs : int, optional
        Accepted for scikit-learn's sake. Set threads with ``OMP_NUM_THREADS`` or threadpoolctl.
    penalty_factor : float, array of shape (n_features,) or dict, optional
        Multiplies each feature's penalty; 0 leaves it unpenalised. A dict is keyed by column
        name, and features that it omits get 1.
    lower_bounds, upper_bounds : float, array or dict, optional
        Limits on the coefficients: one for all, one for each feature, an array shaped like
        `coef_`, or a dict keyed by column name.
    standardize : bool, default=False
        Penalise as if each column had unit weighted variance. `coef_` and the bounds stay in the
        units of X.
    batch_size : int, default=32
        The rows in each step of "sgd" and `partial_fit`; 1 is plain stochastic descent.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        float64. With two classes, the one row belongs to ``classes_[1]``.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        float64; zeros without `fit_intercept`.
    n_iter_ : ndarray of shape (1,)
        The number of iterations.
    solver_ : str
        The method that finished the fit.
    loss_curve_ : ndarray
        The objective over C and the total weight, at the start and after each iteration.
    n_samples_seen_ : float
        The total weight of the rows behind the model; without weights, their number.
    stream_state_ : dict
        After `partial_fit`, what the next call needs. Its layout is private.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features,)
        Present if the columns of X had strings for names.
    uses_offset_ : bool
        Whether `fit` was given an offset, so that the predict methods need one.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from logreg_c import LogisticRegression
    >>> X, y = load_iris(return_X_y=True)
    >>> LogisticRegression().fit(X, y).predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    def __init__(
        self,
        penalty: str | None = "auto",
        *,
        C: float = 1.0,
        alpha: float | None = None,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Mapping[Any, float] | str | None = None,
        random_state: int | np.random.RandomState | None = None,
        solver: str = "auto",
        max_iter: int | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        penalty_factor: PerFeature = None,
        lower_bounds: PerFeature = None,
        upper_bounds: PerFeature = None,
        standardize: bool = False,
        batch_size: int = 32,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.penalty_factor = penalty_factor
        self.lower_bounds = lower_bounds
        self.upper_bounds = upper_bounds
        self.standardize = standardize
        self.batch_size = batch_size

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Fit the model. If that fails, the estimator is left as it was.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features)
            Numbers or booleans. Large float32 and float64 arrays are not copied, nor is CSR
            unless that saves memory. A Dask array or DataFrame stays on its workers.
        y : array of shape (n_rows,)
            Labels: whole numbers, booleans, strings or categories.
        sample_weight : array of shape (n_rows,), optional
            A weight of k counts a row k times.
        offset : array of shape (n_rows,) or (n_rows, n_classes), optional
            A known term added to each row's score, or with more than two classes, its scores.

        Returns
        -------
        self

        Warns
        -----
        SeparationWarning
            If unpenalised columns separate the classes, so that there is no optimum.
        ConvergenceWarning
            If the fit cannot confirm that it is as accurate as `tol` asks.
        """
        check_parameters(type(self).__name__, self.__dict__)
        C, l1_ratio = penalty_of(self)
        start = self._last_fit() if self.warm_start else None
        log = IterationLog(self.verbose) if self.verbose else None
        with training_set(X, y, sample_weight, offset, self) as data:
            if self.solver == "sgd":
                return self._fit_by_passes(data, C, log)
            rows = data.rows()
            problem = make_problem(rows, data.features, self)
            result = solve(problem, C, l1_ratio, self, start, log)
        if log is not None:
            log.finish(result)
        if result.status != CONVERGED:
            report([Shortfall.of(result, C)], data.features)
        self._set_model(
            result.coef, result.intercept, data.classes, data.feature_names, data.has_offsets
        )
        self._record_fit(result.n_iter, result.loss_curve, rows)
        self.solver_ = result.solver
        return self

    def _last_fit(self) -> tuple[Floats, Floats] | None:
        try:
            return self._coefficients()
        except ValueError, TypeError:  # Not fitted, or edited beyond use: a start is only a hint.
            return None
