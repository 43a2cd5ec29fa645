"""What the estimators do once they are fitted."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from logreg_c._core.errors import DataError
from logreg_c._core.predict import LABELS, LOG_PROBABILITIES, PROBABILITIES, SCORES, predict
from logreg_c._export import ExportMixin
from logreg_c._input.features import Features, is_dask
from logreg_c._input.labels import encode_labels
from logreg_c._input.numbers import FLOAT64, Floats, as_float64
from logreg_c._input.per_row import as_offsets, as_weights, count_scores, length_error
from logreg_c.exceptions import warn

_MOST_NAMES_LISTED = 5


class LinearClassifier(ExportMixin, ClassifierMixin, BaseEstimator):
    """The predict methods. They read `coef_` and `intercept_` afresh, so edits take effect."""

    solver: str
    classes_: NDArray[Any]
    coef_: Floats
    intercept_: Floats
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]
    uses_offset_: bool

    def decision_function(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Compute the linear scores.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features)
            The rows to score.
        offset : array of shape (n_rows,) or (n_rows, n_classes), optional
            Added to the scores. A model fitted with an offset needs one; 0 leaves it out.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            For two classes, the log odds of ``classes_[1]``.
        """
        return self._predict(X, SCORES, offset)

    def predict(self, X: Any, *, offset: ArrayLike | None = None) -> NDArray[Any]:
        """Give each row its most probable class. Of two classes, a tie goes to ``classes_[1]``.

        Parameters
        ----------
        X, offset
            As for `decision_function`.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from `classes_`.
        """
        found = self._predict(X, LABELS, offset)
        return found if is_dask(X) else np.asarray(self.classes_).take(found)

    def predict_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Compute the probability of each class.

        Parameters
        ----------
        X, offset
            As for `decision_function`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            Columns in the order of `classes_`.
        """
        return self._predict(X, PROBABILITIES, offset)

    def predict_log_proba(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Compute the logarithm of each probability, finite and exact for any finite score.

        Parameters
        ----------
        X, offset
            As for `decision_function`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            Columns in the order of `classes_`.
        """
        return self._predict(X, LOG_PROBABILITIES, offset)

    def score(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> float:
        """Compute the accuracy of `predict`.

        Parameters
        ----------
        X, offset
            As for `decision_function`.
        y : array of shape (n_rows,)
            The true labels.
        sample_weight : array of shape (n_rows,), optional
            The weight of each row.

        Returns
        -------
        float
            The weighted share of rows that are classified correctly.
        """
        if is_dask(X):
            from logreg_c._dask.predicting import accuracy

            return accuracy(self, X, y, sample_weight, offset)
        predicted = self._predict(X, LABELS, offset)
        labels, targets = encode_labels(y)
        if len(targets) != len(predicted):
            raise length_error("y", len(targets), len(predicted))
        known, given = np.asarray(self.classes_).tolist(), labels.tolist()
        if isinstance(known[0], str) != isinstance(given[0], str):
            raise ValueError(
                f"y has labels such as {given[0]!r}, but the classes are such as {known[0]!r}: "
                "strings and numbers do not mix."
            )
        if given != known:
            target_of = {label: target for target, label in enumerate(given)}
            predicted = np.take([target_of.get(label, -1) for label in known], predicted)
        correct = predicted == targets
        weights = as_weights(sample_weight, len(targets))
        if weights is None:
            return int(np.count_nonzero(correct)) / len(correct)
        total = weights.sum()
        if not (weights.min() >= 0 and 0 < total < np.inf):
            raise ValueError("sample_weight must be finite, not negative, and not all zero.")
        return float((weights * correct).sum() / total)

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix, which makes a pickled L1 model smaller."""
        self.coef_ = sp.csr_matrix(self._coefficients()[0])
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array again, after `sparsify`."""
        self.coef_ = self._coefficients()[0]
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = self.solver != "liblinear"
        return tags

    def _set_model(
        self,
        coef: Floats,
        intercept: Floats,
        classes: NDArray[Any],
        feature_names: NDArray[np.object_] | None,
        uses_offset: bool,
    ) -> None:
        """Replace the fitted model. A fit calls this last, when nothing can fail any more."""
        self.coef_, self.intercept_, self.classes_ = coef, intercept, classes
        self.n_features_in_ = coef.shape[1]
        self.uses_offset_ = uses_offset
        if feature_names is None:
            self.__dict__.pop("feature_names_in_", None)
        else:
            self.feature_names_in_ = feature_names

    def _coefficients(self) -> tuple[Floats, Floats]:
        """(coef, intercept) as dense float64 of the right shapes, whatever a user assigned."""
        try:
            coef, intercept, n_classes = self.coef_, self.intercept_, len(self.classes_)
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            ) from None
        n_scores = count_scores(n_classes)
        if type(coef) is not np.ndarray or coef.dtype is not FLOAT64:
            coef = _dense_coefficients(coef)
        shape = (n_scores, self.__dict__.get("n_features_in_") or coef.shape[-1])
        if coef.shape != shape:
            raise ValueError(f"coef_ has shape {coef.shape}, but this model needs shape {shape}.")
        intercept = as_float64(intercept, "intercept_")
        if intercept.shape != (n_scores,):
            if intercept.ndim:
                raise ValueError(
                    f"intercept_ has shape {intercept.shape}, but this model needs {(n_scores,)}."
                )
            intercept = np.full(n_scores, intercept)
        return coef, intercept

    def _predict(self, X: Any, output: int, offset: Any) -> NDArray[Any]:
        if is_dask(X):
            from logreg_c._dask.predicting import predict_lazily

            return predict_lazily(self, X, output, offset)
        coef, intercept = self._coefficients()
        features = Features(X, predicting=True)
        self._check_input(features, coef.shape[1], offset)
        if offset is not None:
            offset = as_offsets(offset, features.matrix.shape[0], len(self.classes_))
        try:
            return predict(features.design(), coef, intercept, output, offset)
        except DataError as error:
            features.name_column(error)
            raise

    def _check_input(self, features: Features, n_features: int, offset: Any) -> None:
        """New rows must be like those that the model was fitted to."""
        fitted = self.__dict__
        if features.columns is not None or "feature_names_in_" in fitted:
            self._check_names(features)
        if features.matrix.shape[1] != n_features:
            raise ValueError(
                f"X has {features.matrix.shape[1]} features, but {type(self).__name__} is "
                f"expecting {n_features} features as input."
            )
        if offset is None and fitted.get("uses_offset_"):
            raise ValueError(
                "This model was fitted with an offset, so it needs one for new rows. Pass offset=, "
                "or offset=0 to leave it out."
            )

    def _check_names(self, features: Features) -> None:
        fitted, owner = self.__dict__.get("feature_names_in_"), type(self).__name__
        if fitted is not None and features.columns == list(fitted):
            return
        given = features.names()
        if fitted is not None and given is not None:
            raise ValueError(_describe_mismatch(set(fitted), set(given)))
        if fitted is not None:
            warn(f"X does not have valid feature names, but {owner} was fitted with feature names")
        elif given is not None:
            warn(f"X has feature names, but {owner} was fitted without feature names")


def _dense_coefficients(coef: Any) -> Floats:
    if sp.issparse(coef):
        try:
            checked = Features(coef)
            checked.design()
        except ValueError as error:
            raise ValueError(f"coef_ is not a usable sparse matrix. Read as X: {error}") from None
        coef = checked.matrix.toarray()
    if type(coef) is np.ndarray and coef.dtype == FLOAT64:  # Equal, as after unpickling.
        return coef
    return np.atleast_1d(as_float64(coef, "coef_"))


def _describe_mismatch(fitted: set[str], given: set[str]) -> str:
    """In scikit-learn's words, which its estimator checks and its users' code look for."""
    lines = ["The feature names should match those that were passed during fit."]
    for heading, names in [
        ("Feature names unseen at fit time:", sorted(given - fitted)),
        ("Feature names seen at fit time, yet now missing:", sorted(fitted - given)),
    ]:
        if names:
            lines += [heading, *(f"- {name}" for name in names[:_MOST_NAMES_LISTED])]
            lines += ["- ..."] * (len(names) > _MOST_NAMES_LISTED)
    if fitted == given:
        lines.append("Feature names must be in the same order as they were in fit.")
    return "\n".join(lines) + "\n"
