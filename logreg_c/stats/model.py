"""A fitted model's numbers, from which every table of the result is drawn."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from logreg_c._core.errors import DataError
from logreg_c.stats.covariance import sandwich
from logreg_c.stats.encoders import Encoder
from logreg_c.stats.firth import PenalisedLikelihood
from logreg_c.stats.information import find_aliases, moves, screen_aliases
from logreg_c.stats.likelihood import Likelihood
from logreg_c.stats.outcomes import Outcome
from logreg_c.stats.sample import Floats, Indices, Mask, Sample, add_offsets
from logreg_c.stats.syntax import translate

_CATEGORY_MARK = re.compile(r"\bC\((`[^`]*`|\w+)(?:,(?:[^()]|\([^()]*\))*)?\)")


@dataclass(frozen=True)
class Study:
    """The user's input, read and checked, without the rows that cannot be used."""

    encoder: Encoder
    outcome: Outcome
    sample: Sample  # with every encoded column, aliased or not
    row_labels: pd.Index
    n_missing: int
    offset_option: Any  # a column's name, True for an array, or None
    fixed_offsets: Floats | None  # the part of the offsets that is not in the formula
    clusters: Indices | None


class Model:
    """Vectors over coefficients leave the aliased ones out, until `spread` puts NaN for them."""

    def __init__(
        self, study: Study, firth: bool, cov: str | None, bounds: tuple[Floats, Floats] | None
    ) -> None:
        self.study, self.firth, self.cov, self.is_bounded = study, firth, cov, bounds is not None
        try:
            self.aliases = (find_aliases if firth else screen_aliases)(study.sample)
        except DataError as error:
            name = study.encoder.columns[error.column or 0]
            raise ValueError(f"Rescale {name}: {error}.") from None
        self.kept_columns = ~self.aliases.dependent
        if not self.kept_columns.any():
            raise ValueError("Every column of the model is zero, and there is no intercept.")
        self.sample = study.sample.with_columns(self.kept_columns)
        self.kept = np.concatenate([self.kept_columns] * (self.sample.n_classes - 1))

        self.likelihood: Likelihood | PenalisedLikelihood
        if firth:
            basis = self.aliases.factor[self.kept_columns]
            self.likelihood = PenalisedLikelihood(self.sample, basis)
        else:
            kept_bounds = bounds and (bounds[0][self.kept], bounds[1][self.kept])
            self.likelihood = Likelihood(self.sample, kept_bounds)
        self.coefficients = self.likelihood.optimum.coefficients
        self.separation = self.likelihood.separation
        self.on_bound = self.likelihood.on_bound
        if cov is not None:
            bread = self.likelihood.inverse.factor
            self.factor = sandwich(self.sample, self.fitted, bread, cov, study.clusters)

    @cached_property
    def factor(self) -> Floats:
        """The covariance of the coefficients is `factor @ factor.T`."""
        return self.likelihood.inverse.factor

    @cached_property
    def undetermined(self) -> Mask:
        """The coefficients that the rows left by separation do not pin down."""
        if self.firth:
            return np.zeros(len(self.coefficients), dtype=bool)
        return self.likelihood.inverse.null_space.any(axis=1) & ~self.on_bound

    @cached_property
    def estimates(self) -> Floats:
        estimates = self.coefficients.copy()
        if self.separation is not None:
            estimates[self.undetermined] = self.separation.estimates(self.undetermined)
        return estimates

    @cached_property
    def std_errors(self) -> Floats:
        errors = np.linalg.norm(self.factor, axis=1)
        return np.where(self.undetermined | self.on_bound, np.nan, errors)

    @property
    def n_parameters(self) -> int:
        return int(np.count_nonzero(~self.on_bound))

    def is_undetermined(self, functions: Floats) -> Mask:
        """Which linear functions of the coefficients have no finite estimate."""
        return moves(functions, self.likelihood.inverse.null_space)

    def scores(self, X: Floats, offsets: Floats | None) -> Floats:
        """One column a class; -inf for a class that separation rules out."""
        scores = add_offsets(X @ self.sample.by_class(self.coefficients).T, offsets)
        if self.separation is not None:
            direction = self.sample.by_class(self.separation.direction).T
            leads, rounding = X @ direction, 1e-12 * (np.abs(X) @ np.abs(direction)).max(axis=1)
            scores[leads < (leads.max(axis=1) - rounding - 1e-9)[:, None]] = -np.inf
        return scores

    @cached_property
    def fitted(self) -> Floats:
        return softmax(self.scores(self.sample.X, self.sample.offsets), axis=1)

    def spread(self, values: Floats | Mask) -> Floats:
        spread = np.full((len(self.kept), *values.shape[1:]), np.nan)
        spread[self.kept] = values
        return spread

    @cached_property
    def labels(self) -> pd.Index:
        columns, classes = self.study.encoder.columns, self.study.outcome.classes
        if len(classes) == 2:
            return pd.Index(columns, dtype=object, name="term")
        return pd.MultiIndex.from_product([classes[1:], columns], names=["class", "term"])

    def names(self, chosen: Mask) -> list[Any]:
        """The labels of some of the kept coefficients."""
        return self.labels[self.kept][chosen].tolist()


def columns_named(encoder: Encoder, name: str) -> list[int]:
    """The encoded columns of a term or a single column, however its name is spaced or spelt."""
    named = {column: [j] for j, column in enumerate(encoder.columns)} | encoder.terms
    if name in named:
        return named[name]

    def plain(text: str) -> str:
        return "".join(translate(str(text)).split()).replace('"', "'")

    def unmarked(text: str) -> str:
        """`race` for `C(race, Treatment('white'))`."""
        return _CATEGORY_MARK.sub(lambda match: match[1].strip("`"), plain(text))

    wanted = sorted(plain(name).split(":"))
    for spell in (plain, unmarked):
        matches = [at for label, at in named.items() if sorted(spell(label).split(":")) == wanted]
        if len(matches) == 1:
            return matches[0]
    raise ValueError(f"The model has no term {name!r}. Its terms are {list(encoder.terms)}.")
