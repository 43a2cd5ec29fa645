"""Run a path on every fold, and choose among its points."""

from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import effective_n_jobs, parallel_config
from numpy.typing import NDArray

from logreg_c._core.fit import Result
from logreg_c._diagnosis import Shortfall
from logreg_c._input.numbers import Floats
from logreg_c._progress import ProgressBar
from logreg_c._scoring import make_judge
from logreg_c._trace import Point, trace
from logreg_c._training import Options, TrainingSet, make_problem
from logreg_c._workers import Workers

Fold = tuple[NDArray[np.intp], NDArray[np.intp]]


@dataclass
class FoldFits:
    """The fits of one fold; `points` and `scores` are indexed by l1_ratio, then by C."""

    points: list[list[Point]]
    scores: Floats
    shortfalls: list[Shortfall]


@dataclass
class Search:
    """The grid, and how to fit and score it."""

    data: TrainingSet
    options: Options
    Cs: Floats
    l1_ratios: Sequence[float]
    scoring: Any
    score_params: dict[str, Any]

    def run(self, folds: Sequence[Fold], n_jobs: int | None, verbose: bool) -> list[FoldFits]:
        bar = ProgressBar(len(folds) * len(self.l1_ratios) * len(self.Cs), verbose)
        # Threads, since the core releases the GIL and every fold can then share X.
        workers = Workers(min(_count_workers(n_jobs), len(folds)))
        return workers.map(lambda fold: self._fit_fold(fold, bar, workers), folds)

    def _fit_fold(self, fold: Fold, bar: ProgressBar, workers: Workers) -> FoldFits:
        """The training rows are those of the whole set, with no weight on the others."""
        data, (training, held_out) = self.data, fold
        repeats = np.bincount(training, minlength=len(data.targets))
        judge = make_judge(data, held_out, self.scoring, self.score_params)
        fits = FoldFits([], np.empty((len(self.l1_ratios), len(self.Cs))), [])
        # Only the main thread hears Ctrl-C, so a worker's fit has to be told to stop.
        cancel = (lambda *_: workers.abandoned) if workers.count > 1 else None

        for scores, ratio in zip(fits.scores, self.l1_ratios):

            def score(index: int, fit: Result, scores: Floats = scores, r: float = ratio) -> None:
                if workers.abandoned:
                    raise CancelledError
                scores[index] = judge(fit.coef, fit.intercept, self.Cs[index], r)
                bar.advance()

            problem = make_problem(data.rows(repeats), data.features, self.options)
            points, shortfalls = trace(problem, self.Cs, ratio, self.options, score, cancel)
            fits.points.append(points)
            fits.shortfalls += shortfalls
        return fits


def _count_workers(n_jobs: int | None) -> int:
    if n_jobs is None:  # As the caller's joblib context says.
        return int(effective_n_jobs(None))
    with parallel_config(backend="threading"):  # The default one gives 1 inside a process pool.
        return int(effective_n_jobs(n_jobs))


def usable_folds(scores: Floats) -> NDArray[np.bool_]:
    """Which folds have any score. One with no weight has none, nor one class alone under AUC."""
    usable = np.asarray(np.isfinite(scores).any(axis=(1, 2)))
    if not usable.any():
        raise ValueError(
            "No fold gave a finite score, so C cannot be chosen. Check cv and scoring."
        )
    return usable


def summarise(scores: Floats) -> tuple[Floats, Floats]:
    """The mean over folds, and its standard error."""
    with np.errstate(invalid="ignore"):
        return scores.mean(axis=0), scores.std(axis=0) / np.sqrt(max(len(scores) - 1, 1))


def best_point(scores: Floats) -> tuple[int, int]:
    """(l1_ratio index, C index) of the best score; of equals the first C, as in scikit-learn."""
    by_C = np.where(np.isnan(scores), -np.inf, scores).T
    C_index, ratio_index = divmod(int(by_C.argmax()), by_C.shape[1])
    return ratio_index, C_index


def one_standard_error_point(means: Floats, errors: Floats, Cs: Floats) -> tuple[int, int]:
    """At the best l1_ratio, the smallest C that scores within a standard error of the best."""
    best = best_point(means)
    close = np.flatnonzero(means[best[0]] >= means[best] - errors[best])
    return best[0], int(min(close, key=Cs.__getitem__, default=best[1]))
