"""The estimator that chooses C by cross-validation."""

import statistics
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config
from sklearn.metrics import get_scorer_names
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing

from logreg_c._core.fit import CONVERGED, Problem
from logreg_c._diagnosis import Shortfall, report
from logreg_c._estimator import PerFeature
from logreg_c._grid import as_grid
from logreg_c._input.numbers import Floats
from logreg_c._linear import LinearClassifier
from logreg_c._parameters import check_parameters, is_unset, resolve_l1_ratios
from logreg_c._scoring import OffsetBoundModel, scorer_for
from logreg_c._search import (
    Fold,
    FoldFits,
    Search,
    best_point,
    one_standard_error_point,
    summarise,
    usable_folds,
)
from logreg_c._spellings import SKLEARN_HAS_ALPHA, inverse, requested_grid
from logreg_c._trace import Point
from logreg_c._training import TrainingSet, make_problem, solve

# "warn" is scikit-learn's default, which arrives with a copy of its `get_params()`.
_DEFAULT_SCORING = ("auto", "warn")


class LogisticRegressionCV(LinearClassifier):
    """`LogisticRegression` with C, and optionally `l1_ratio`, chosen by cross-validation.

    Parameters
    ----------
    Cs : int or sequence of float, default=10
        The values of C, or how many to choose from the data, as `regularization_path` does.
    alphas : int or sequence of float, optional
        The same grid as values of ``1 / C``, as scikit-learn 1.10 spells it. Set one or the other.
    l1_ratios : sequence of float, optional
        The values of `l1_ratio` to try. By default, ridge alone.
    cv : int, splitter or iterable of (training, held-out) rows, optional
        By default, 5 stratified folds.
    scoring : str, callable or None, default="auto"
        What chooses the model, and what `score` reports. "auto" chooses by log loss and reports
        accuracy; None is accuracy for both.
    selection : {"best", "1se"}, default="best"
        "1se" takes the smallest C whose mean score is within one standard error of the best.
    refit : bool, default=True
        Whether to fit all rows at the chosen point. If not, the folds' choices are averaged.
    n_jobs : int, optional
        How many folds to fit at once, in threads that share X and divide the cores.
    verbose : int, default=0
        Whether to show a progress bar.
    use_legacy_attributes : bool, optional
        Which of scikit-learn's two layouts the attributes have; see the notes. By default the
        legacy one, unless `alphas` is given or scikit-learn is 1.10 or later.
    penalty : {"auto", "l1", "l2", "elasticnet"}, default="auto"
        "l1" and "l2" replace `l1_ratios`.
    fit_intercept, dual, solver, tol, max_iter, class_weight, intercept_scaling, random_state
        As for `LogisticRegression`. Class weights reach the fits, but not the scores.
    penalty_factor, lower_bounds, upper_bounds, standardize
        As for `LogisticRegression`. Each fold is standardised by its own training rows.

    Attributes
    ----------
    classes_, coef_, intercept_, solver_, n_features_in_, feature_names_in_, uses_offset_
        As for `LogisticRegression`.
    Cs_, alphas_, l1_ratios_ : ndarray
        The grid.
    C_, alpha_, l1_ratio_ : float
        The choice.
    scores_, n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs)
    mean_scores_, score_errors_ : ndarray of shape (n_l1_ratios, n_Cs)
        The mean score over the folds, and its standard error.
    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs, n_scores, n_features + 1)
        Each fold's fits, with the intercept last if there is one. Sparse fits are stored sparse,
        and this is built each time it is read.

    Notes
    -----
    The shapes above are those of ``use_legacy_attributes=False``. In the legacy layout, `C_`,
    `alpha_` and `l1_ratio_` are arrays with an entry for each score; `scores_` and `coefs_paths_`
    are dicts by class, of arrays that begin (n_folds, n_Cs, n_l1_ratios); `n_iter_` has those axes
    after one of length 1; and the axis of ratios is left out if `l1_ratios` is None.
    """

    Cs_: Floats
    C_: Any
    alphas_: Floats
    alpha_: Any
    l1_ratios_: NDArray[Any]
    l1_ratio_: Any
    scores_: Any
    n_iter_: NDArray[np.int32]
    mean_scores_: Floats
    score_errors_: Floats

    def __init__(
        self,
        *,
        Cs: int | ArrayLike = 10,
        alphas: int | ArrayLike | None = None,
        l1_ratios: ArrayLike | None = None,
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str = "auto",
        scoring: str | Callable[..., float] | None = "auto",
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: int | np.random.RandomState | None = None,
        use_legacy_attributes: bool | None = None,
        selection: str = "best",
        penalty_factor: PerFeature = None,
        lower_bounds: PerFeature = None,
        upper_bounds: PerFeature = None,
        standardize: bool = False,
    ) -> None:
        self.Cs = Cs
        self.alphas = alphas
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.penalty = penalty
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes
        self.selection = selection
        self.penalty_factor = penalty_factor
        self.lower_bounds = lower_bounds
        self.upper_bounds = upper_bounds
        self.standardize = standardize

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Score the grid on every fold, choose a point, and fit it.

        Parameters
        ----------
        X, y, sample_weight, offset
            As for `LogisticRegression.fit`. Weights and offsets reach each fold's fit and score.
        **params
            ``groups`` for the splitter; with metadata routing on, whatever the splitter and the
            scorer request.

        Returns
        -------
        self
        """
        check_parameters(type(self).__name__, vars(self))
        ratios, ratios_given = resolve_l1_ratios(self.penalty, self.l1_ratios)
        scoring = self._checked_scoring()
        grid, listed_alphas = requested_grid(self.Cs, self.alphas)
        with TrainingSet(X, y, sample_weight, offset, self) as data:

            def new_problem() -> Problem:
                return make_problem(data.rows(), data.features, self)

            whole = new_problem()  # Made first, so that bad input is refused before any fold.
            split_params, score_params = self._route("fit", data.sample_weights, params)
            folds = self._split(X, data, split_params)
            Cs = as_grid(grid, ratios, new_problem)
            alphas = inverse(Cs) if listed_alphas is None else listed_alphas
            search = Search(data, self, Cs, ratios, scoring, score_params)
            fits = search.run(folds, self.n_jobs, bool(self.verbose))
            shortfalls = [shortfall for fold in fits for shortfall in fold.shortfalls]

            scores = np.array([fold.scores for fold in fits])
            usable = [fold for fold, use in zip(fits, usable_folds(scores)) if use]
            means, errors = summarise(np.array([fold.scores for fold in usable]))
            choices = self._choose(usable, means, errors, Cs)
            coef, intercept = _average([f.points[r][c] for f, (r, c) in zip(usable, choices)])
            ratio, C = _mean_choice(choices, ratios, Cs)
            alpha, solver = 1 / C, self.solver
            if listed_alphas is not None:  # The folds' choices are averaged as they were spelled.
                alpha = _mean_choice(choices, ratios, alphas)[1]
                C = float(inverse(alpha))
            if self.refit:
                result = solve(whole, C, ratio, self, start=(coef, intercept))
                coef, intercept, solver = result.coef, result.intercept, result.solver
                if result.status != CONVERGED:
                    shortfalls.append(Shortfall.of(result, C))
        report(shortfalls, data.features, scores.size + self.refit)

        self._set_model(coef, intercept, data.classes, data.feature_names, data.has_offsets)
        self._set_search(fits, scores, (C, alpha, ratio), ratios_given)
        self.Cs_, self.alphas_, self.l1_ratios_ = Cs, alphas, np.array(ratios)
        self.solver_ = solver
        self.mean_scores_, self.score_errors_ = means, errors
        return self

    def score(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
        **score_params: Any,
    ) -> float:
        """Compute the accuracy, or the score that `scoring` names.

        Parameters
        ----------
        X, y, sample_weight, offset
            As for `LogisticRegression.score`.
        **score_params
            With metadata routing on, whatever the scorer requests.

        Returns
        -------
        float
        """
        params = self._route("score", sample_weight, score_params)[1]
        if self.scoring in (*_DEFAULT_SCORING, None, "accuracy"):
            return super().score(X, y, sample_weight, offset=offset)
        model: LinearClassifier = self
        if offset is not None:
            names = getattr(self, "feature_names_in_", None)
            model = OffsetBoundModel()
            model._set_model(*self._coefficients(), self.classes_, names, uses_offset=False)
            model.bound_offset = offset
        return float(scorer_for(self.scoring, self.classes_)(model, X, y, **params))

    @property
    def coefs_paths_(self) -> Any:
        """Each fold's fits, made dense."""
        if "_fold_points" not in vars(self):
            raise AttributeError("coefs_paths_ is made by fit, and is not kept by save.")
        points, has_intercept, legacy, ratios_given = self._fold_points
        n_scores, n_features = points.flat[0].shape
        paths = np.zeros((*points.shape, n_scores, n_features + has_intercept))
        for index, point in np.ndenumerate(points):
            point.write_coef(paths[index][:, :n_features])
            if has_intercept:
                paths[index][:, n_features] = point.intercept
        if not legacy:
            return paths
        by_score = np.moveaxis(_legacy_axes(paths, ratios_given), -2, 0)
        return dict(zip(self.classes_[-n_scores:], by_score))

    def get_metadata_routing(self) -> MetadataRouter:
        """Say how metadata reaches the fit, the splitter, and a scorer given as an object."""
        own = super().get_metadata_routing()
        router = MetadataRouter(owner=self)
        router.add(
            splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split")
        )
        if callable(self.scoring):
            own.score.add_request(param="sample_weight", alias=UNUSED)  # The scorer decides.
            both = MethodMapping().add(caller="fit", callee="score")
            router.add(scorer=self.scoring, method_mapping=both.add(caller="score", callee="score"))
        return router.add_self_request(own)

    def _checked_scoring(self) -> Any:
        if self.scoring in _DEFAULT_SCORING:
            return "neg_log_loss"
        if self.scoring is None:
            return "accuracy"
        if callable(self.scoring) or self.scoring in get_scorer_names():
            return self.scoring
        raise ValueError(
            f"The 'scoring' parameter of {type(self).__name__} must be 'auto', None, a callable "
            f"or one of sklearn.metrics.get_scorer_names(). Got {self.scoring!r} instead."
        )

    def _route(
        self, method: str, sample_weight: Any, params: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments of the splitter and of the scorer. A named scorer always gets weights."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if not get_config()["enable_metadata_routing"]:
            if extra := set(params) - ({"groups"} if method == "fit" else set()):
                raise ValueError(
                    f"Passing {sorted(extra)} to {type(self).__name__}.{method} is only supported "
                    "if enable_metadata_routing=True, which sklearn.set_config sets."
                )
            return params, weights
        routed = process_routing(self, method, **weights, **params)
        split_params = routed["splitter"]["split"] if method == "fit" else {}
        return split_params, routed["scorer"]["score"] if callable(self.scoring) else weights

    def _split(self, X: Any, data: TrainingSet, params: dict[str, Any]) -> list[Fold]:
        # A splitter of the user's own may read X as it was given, such as a frame's dates.
        X = X if hasattr(X, "shape") else data.features.matrix
        y = data.classes[data.targets.astype(np.intp)]
        rows = np.arange(len(y))
        folds: list[Fold] = []
        for training, held_out in check_cv(self.cv, y, classifier=True).split(X, y, **params):
            if not len(training):
                raise ValueError(f"Fold {len(folds)} of cv has no training rows.")
            folds.append((rows[training], rows[held_out]))
        if not folds:
            raise ValueError("cv gave no folds. A generator of folds can be used only once.")
        return folds

    def _choose(
        self, fits: list[FoldFits], means: Floats, errors: Floats, Cs: Floats
    ) -> list[tuple[int, int]]:
        """For each fold, the (l1_ratio index, C index) of the fit that it contributes."""
        if self.selection == "1se":
            return [one_standard_error_point(means, errors, Cs)] * len(fits)
        return [best_point(means if self.refit else fold.scores) for fold in fits]

    def _set_search(
        self, fits: list[FoldFits], scores: Floats, choice: tuple[float, ...], ratios_given: bool
    ) -> None:
        points = np.array([fold.points for fold in fits], dtype=object)
        n_iter = np.array([point.n_iter for point in points.flat], np.int32).reshape(points.shape)
        chosen = self.use_legacy_attributes
        if chosen is None or is_unset(chosen):  # The layout that the caller's program expects.
            chosen = self.alphas is None and not SKLEARN_HAS_ALPHA
        legacy = bool(chosen)
        self._fold_points = points, bool(self.fit_intercept), legacy, ratios_given
        if not legacy:
            self.C_, self.alpha_, self.l1_ratio_ = choice
            self.scores_, self.n_iter_ = scores, n_iter
            return
        n_scores = len(self.coef_)
        self.C_, self.alpha_, self.l1_ratio_ = (np.full(n_scores, value) for value in choice)
        scores = _legacy_axes(scores, ratios_given)
        self.scores_ = {label: scores.copy() for label in self.classes_[-n_scores:]}
        self.n_iter_ = _legacy_axes(n_iter, ratios_given)[None]


def _legacy_axes(by_fold_ratio_C: NDArray[Any], ratios_given: bool) -> NDArray[Any]:
    return by_fold_ratio_C.swapaxes(1, 2) if ratios_given else by_fold_ratio_C[:, 0]


def _average(points: list[Point]) -> tuple[Floats, Floats]:
    coef = points[0].coef()
    for point in points[1:]:
        coef += point.coef()
    return coef / len(points), np.mean([point.intercept for point in points], axis=0)


def _mean_choice(
    choices: list[tuple[int, int]], ratios: list[float], Cs: Floats
) -> tuple[float, float]:
    """(l1_ratio, C), exactly on the grid if the folds agree."""
    chosen_ratios, chosen_Cs = zip(*((ratios[r], Cs[c]) for r, c in choices))
    return float(statistics.mean(chosen_ratios)), float(statistics.mean(chosen_Cs))
