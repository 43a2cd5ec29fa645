"""Stochastic descent: `partial_fit`, and `fit` under ``solver="sgd"``."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from logreg_c._core.errors import DataError
from logreg_c._core.memory import Buffer
from logreg_c._core.rows import Rows
from logreg_c._core.solvers.stochastic import Descent, distant_centres
from logreg_c._input.features import Features
from logreg_c._input.labels import encode_labels, targets_among
from logreg_c._input.numbers import Floats
from logreg_c._input.per_feature import as_penalty_factors
from logreg_c._input.per_row import (
    as_offsets,
    as_weights,
    class_weights,
    length_error,
    weigh_by_class,
)
from logreg_c._linear import LinearClassifier
from logreg_c._parameters import RATIO_OF_PENALTY, check_parameters, penalty_of
from logreg_c._progress import IterationLog
from logreg_c._training import TrainingSet
from logreg_c.exceptions import warn

_MOST_PASSES = 1000
_PATIENCE = 5  # passes
_LARGEST_VALUE = 1e120
_LARGEST_WEIGHT = 1e60


class State(TypedDict):
    """What a stream knows beyond its coefficients: plain values, which `save` can write."""

    history: Floats
    centred: NDArray[np.intp]
    distant: NDArray[np.intp]  # Columns that are read less their `origins`.
    origins: Floats
    inherited: float
    seed: int


class _where_supported:
    """Hides a method from `hasattr`, as scikit-learn's tools expect, but says why."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, model: Any, owner: type) -> Callable[..., Any]:
        if model is not None and (obstacle := _obstacle(model)):
            raise AttributeError(f"partial_fit does not support {obstacle}")
        return self._method.__get__(model, owner)


def _obstacle(model: Any) -> str | None:
    if model.solver not in ("auto", "sgd"):
        return f"solver={model.solver!r}. Use solver='auto' or 'sgd'."
    if model.penalty is not None and RATIO_OF_PENALTY.get(model.penalty, model.l1_ratio):
        option = "an L1 penalty"
    elif model.lower_bounds is not None or model.upper_bounds is not None:
        option = "bounds"
    elif model.standardize:
        option = "standardize=True"
    else:
        return None
    return f"{option}. Use fit with solver='auto', which also takes a memmap or a Dask collection."


class StreamingClassifier(LinearClassifier):
    """The methods of `LogisticRegression` that descend by mini-batches."""

    batch_size: int
    class_weight: Any
    fit_intercept: bool
    max_iter: int | None
    penalty_factor: Any
    random_state: Any
    tol: float

    loss_curve_: Floats
    n_iter_: NDArray[np.int32]
    n_samples_seen_: float
    stream_state_: State

    @_where_supported
    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Learn from one more batch of rows, by one pass of stochastic descent.

        The model approaches what `fit` would give on all the rows seen so far, with the same `C`.
        It carries on from an earlier `fit`, `partial_fit`, pickle or `load`. Bad input changes
        nothing. It needs ``solver="auto"`` or ``"sgd"``, and an L2 penalty or none.

        Parameters
        ----------
        X, y, sample_weight, offset
            As for `fit`. A batch may have a single row, or a single class.
        classes : array of shape (n_classes,), optional
            Every label that the stream will hold. The first call needs it.

        Returns
        -------
        self

        Notes
        -----
        Where a sparse batch is much smaller than the model, `coef_` is updated in place. Copy it
        to keep a snapshot.
        """
        check_parameters(type(self).__name__, self.__dict__)
        C = penalty_of(self)[0]
        fitted = "coef_" in self.__dict__
        features = Features(X)
        known = self._stream_classes(classes, fitted)
        if fitted:
            coef, intercept = self._coefficients()
            self._check_input(features, coef.shape[1], offset)
            names = self.__dict__.get("feature_names_in_")
        else:
            names = features.names()
        try:
            rows = self._stream_rows(features, y, known, sample_weight, offset)
            state = self._resumed_state(rows) if fitted else self._new_state(rows, 0.0)
            theta, intercept = (
                _to_update(coef, intercept, state, rows) if fitted else _zero_model(rows)
            )
            with self._descent(rows, features, C, theta, intercept, state) as descent:
                state["seed"] = descent.run(state["seed"])
                state["centred"] = descent.centred()
        except DataError as error:
            features.name_column(error)
            raise
        uses_offset = rows.has_offsets or self.__dict__.get("uses_offset_", False)
        self._set_model(theta.T, intercept, known, names, uses_offset)
        self.solver_ = "sgd"
        self.n_samples_seen_ = state["inherited"] + float(state["history"][-1, 0])
        self.n_iter_ = np.ones(1, np.int32)
        self.__dict__.pop("loss_curve_", None)
        if state["history"][-1, 0]:  # Rows without weight say nothing of where the columns lie.
            self.stream_state_ = state
        return self

    def _fit_by_passes(self, data: TrainingSet, C: float, log: IterationLog | None) -> Self:
        if obstacle := _obstacle(self):
            raise ValueError(f"solver='sgd' does not support {obstacle}")
        rows = _within_range(data.rows())
        if rows.remote:
            raise ValueError(
                "solver='sgd' reads rows one after another, so it cannot use Dask. Use "
                "solver='auto', or give partial_fit one computed block at a time."
            )
        if rows.total_weight == 0:
            raise ValueError("Every sample weight is zero, so there is nothing to fit.")
        theta, intercept = _zero_model(rows)
        state = self._new_state(rows, 0.0)
        limit = _MOST_PASSES if self.max_iter is None else self.max_iter
        with self._descent(rows, data.features, C, theta, intercept, state) as descent:
            curve = [descent.objective()]
            while len(curve) <= limit and not _has_levelled(curve, self.tol):
                state["seed"] = descent.run(state["seed"])
                curve.append(descent.objective())
                if log is not None:
                    log(len(curve) - 1, curve[-1])
        if not _has_levelled(curve, self.tol):
            warn(
                f"sgd failed to converge after {limit} iteration(s): the objective had not "
                "levelled off. Raise max_iter or tol, or use solver='auto', which is exact.",
                ConvergenceWarning,
            )
        self._set_model(theta.T, intercept, data.classes, data.feature_names, rows.has_offsets)
        self._record_fit(len(curve) - 1, np.array(curve), rows)
        self.solver_ = "sgd"
        return self

    def _record_fit(self, n_iter: int, loss_curve: Floats, rows: Rows) -> None:
        """End any stream. A later one starts from this fit, and gives it the weight of its rows."""
        self.n_iter_, self.loss_curve_ = np.array([n_iter], dtype=np.int32), loss_curve
        self.n_samples_seen_ = rows.total_weight
        self.__dict__.pop("stream_state_", None)

    def _stream_classes(self, classes: Any, fitted: bool) -> NDArray[Any]:
        if classes is None:
            if not fitted:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            return np.asarray(self.classes_)
        listed = encode_labels(list(classes) if isinstance(classes, set) else classes)[0]
        if len(listed) < 2:
            raise ValueError(f"classes must list at least 2 classes, but is {listed.tolist()}.")
        if not fitted:
            return listed
        known = np.asarray(self.classes_)
        if listed.tolist() != known.tolist():
            raise ValueError(
                f"classes={listed.tolist()} is not the same as on the last call to fit or "
                f"partial_fit, which had {known.tolist()}."
            )
        return known

    def _stream_rows(
        self, features: Features, y: Any, classes: NDArray[Any], sample_weight: Any, offset: Any
    ) -> Rows:
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' is not supported for partial_fit, which cannot know the "
                "share of each class in advance. Give a dict of weights."
            )
        design, n_rows, n_classes = features.design(), features.matrix.shape[0], len(classes)
        targets = targets_among(y, classes)
        if len(targets) != n_rows:
            raise length_error("y", len(targets), n_rows)
        weights = as_weights(sample_weight, n_rows)
        offsets = as_offsets(offset, n_rows, n_classes)
        rows = Rows(design, targets, n_classes, weights, offsets)
        if self.class_weight is not None:
            by_class = class_weights(self.class_weight, classes, rows.class_totals())
            weights = weigh_by_class(by_class, targets, weights)
            rows = Rows(design, targets, n_classes, weights, offsets)
        return _within_range(rows)

    def _resumed_state(self, rows: Rows) -> State:
        """A shallow copy of the state, or a new one."""
        state = self.__dict__.get("stream_state_")
        if state is None:
            return self._new_state(rows, self.__dict__.get("n_samples_seen_", 0.0))
        if not isinstance(state, dict) or state.keys() != State.__required_keys__:
            raise ValueError("stream_state_ is damaged. Delete it to carry on from coef_ alone.")
        return self.stream_state_.copy()

    def _new_state(self, rows: Rows, inherited: float) -> State:
        distant, origins = np.zeros(0, np.intp), np.zeros(0)
        if self.fit_intercept:
            distant, origins = distant_centres(rows)
        return State(
            history=np.zeros((rows.n_features + 1, 4)),
            centred=np.zeros(0, np.intp),
            distant=distant,
            origins=origins,
            inherited=inherited,
            seed=int(check_random_state(self.random_state).randint(2**31)),
        )

    @contextmanager
    def _descent(
        self,
        rows: Rows,
        features: Features,
        C: float,
        theta: Floats,
        intercept: Floats,
        state: State,
    ) -> Iterator[Descent]:
        """Meanwhile, `intercept` belongs to the distant columns less their origins."""
        factors = as_penalty_factors(self.penalty_factor, features)
        distant, origins = state["distant"], state["origins"]
        if len(distant):
            centre = np.zeros(rows.n_features)
            centre[distant] = origins
            rows = rows.centred(Buffer(centre.tobytes()))
        descent = Descent(
            rows,
            theta,
            intercept,
            state["history"],
            state["centred"],
            state["inherited"],
            self.fit_intercept,
            C,
            factors,
            min(self.batch_size, rows.n_rows),
        )
        if len(distant):
            intercept += origins @ theta[distant]
        try:
            yield descent
        finally:
            if len(distant):
                intercept -= origins @ theta[distant]


def _zero_model(rows: Rows) -> tuple[Floats, Floats]:
    return np.zeros((rows.n_features, rows.n_scores)), np.zeros(rows.n_scores)


def _within_range(rows: Rows) -> Rows:
    if rows.total_weight and not 1 / _LARGEST_WEIGHT < rows.total_weight < _LARGEST_WEIGHT:
        raise ValueError(f"The sample weights sum to {rows.total_weight:g}; rescale them.")
    return rows


def _to_update(coef: Floats, intercept: Floats, state: State, rows: Rows) -> tuple[Floats, Floats]:
    """Copies, of the history too, unless they would cost more than the batch itself."""
    needs: Any = ["C", "W", "A"]
    if coef.size + np.size(state["history"]) <= max(2**16, 8 * rows.design.n_entries):
        state["history"] = np.array(state["history"], np.float64, order="C")
        return np.array(coef.T, order="C"), intercept.copy()
    rows.refuse_unusable(_LARGEST_VALUE)
    state["history"] = np.require(state["history"], np.float64, needs)
    return np.require(coef.T, None, needs), np.require(intercept, None, needs)


def _has_levelled(curve: list[float], tol: float) -> bool:
    """Whether the last few passes gained less than `tol` each, of the objective."""
    earlier = min(curve[1:-_PATIENCE], default=math.inf)
    # Without a penalty the objective may fall towards 0 for ever.
    size = max(curve[-1], curve[0] / 100)
    return earlier - min(curve[-_PATIENCE:]) <= _PATIENCE * tol * size
