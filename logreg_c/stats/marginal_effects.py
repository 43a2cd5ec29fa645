"""Average marginal effects of the original variables, with delta-method standard errors."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from logreg_c.exceptions import warn
from logreg_c.stats.encoders import Variable
from logreg_c.stats.information import moves
from logreg_c.stats.model import Model
from logreg_c.stats.sample import Floats, add_offsets, or_ones

_RELATIVE_STEP = 1e-5


class Effect(NamedTuple):
    """The change in each class's probability."""

    label: str
    change: str
    estimates: Floats
    std_errors: Floats


def average_effects(model: Model, variables: list[Variable]) -> list[Effect]:
    averager = _Averager(model)
    return [
        effect
        for variable in variables
        for effect in (
            [averager.slope(variable)]
            if variable.kind == "continuous"
            else averager.discrete_changes(variable)
        )
    ]


class _Averager:
    """Works over every encoded column; an aliased one has a coefficient of zero."""

    def __init__(self, model: Model) -> None:
        self._model, self._study = model, model.study
        sample = model.study.sample
        self._X = sample.X
        self._coefficients = sample.by_class(np.nan_to_num(model.spread(model.coefficients)))
        weights = or_ones(sample.weights, len(sample.X))
        self._shares = weights / weights.sum()
        self._scores = model.scores(model.sample.X, None)

    def discrete_changes(self, variable: Variable) -> Iterator[Effect]:
        reference, *others = variable.levels
        base, base_gradient, base_block = self._average_at(variable, reference)
        for level in others:
            average, gradient, block = self._average_at(variable, level)
            observed = self._X[:, variable.columns]
            known = self._is_estimable(variable, block - base_block, block - observed)
            label = f"{variable.name}[{level}]" if variable.kind == "category" else variable.name
            names = label, f"{level} - {reference}"
            yield self._effect(variable, names, average - base, gradient - base_gradient, known)

    def slope(self, variable: Variable) -> Effect:
        slopes, offset_slopes, smooth = self._column_slopes(variable)
        if not smooth:
            warn(
                f"{variable.name} enters the model through a step or an infinite slope, so it "
                "has no slope to average. Put that term in the data as a column of its own."
            )
        p = self._model.fitted
        speeds = add_offsets(slopes @ self._coefficients[:, variable.columns].T, offset_slopes)
        effects = p * (speeds - np.einsum("ik,ik->i", p, speeds)[:, None])
        gradient = np.empty((p.shape[1], p.shape[1] - 1, self._X.shape[1]))
        for k in range(p.shape[1]):
            rivalry = (np.eye(p.shape[1])[k] - p)[:, 1:] * self._shares[:, None]
            curvature = (
                effects[:, [k]] * rivalry - effects[:, 1:] * (p[:, k] * self._shares)[:, None]
            )
            gradient[k] = curvature.T @ self._X
            gradient[k][:, variable.columns] += (p[:, [k]] * rivalry).T @ slopes
        known = smooth and self._is_estimable(variable, slopes)
        return self._effect(
            variable, (variable.name, "slope"), self._shares @ effects, gradient, known
        )

    def _average_at(self, variable: Variable, level: Any) -> tuple[Floats, Floats, Floats]:
        """The mean probabilities with every row at one level, their gradient, and the columns."""
        block, offsets = self._study.encoder.vary(variable, level)
        shift = block - self._X[:, variable.columns]
        scores = self._scores + shift @ self._coefficients[:, variable.columns].T
        p = softmax(add_offsets(add_offsets(scores, offsets), self._study.fixed_offsets), axis=1)
        gradient = np.empty((p.shape[1], p.shape[1] - 1, self._X.shape[1]))
        for k in range(p.shape[1]):
            slopes = (np.eye(p.shape[1])[k] - p)[:, 1:] * (p[:, k] * self._shares)[:, None]
            gradient[k] = slopes.T @ self._X
            gradient[k][:, variable.columns] = slopes.T @ block
        return self._shares @ p, gradient, block

    def _column_slopes(self, variable: Variable) -> tuple[Floats, Floats | None, bool]:
        """Central differences of the columns and the offsets, and whether they are smooth."""
        x = variable.values
        least, greatest = x.min(), x.max()
        if least == greatest:
            return np.ones((len(x), len(variable.columns))), None, True
        # Small beside the value, for log(x), and beside the spread, for a timestamp.
        sizes = np.abs(x)
        if least <= 0 <= greatest:
            sizes = np.maximum(sizes, np.quantile(sizes[sizes > 0], 0.01))
        steps = np.maximum(_RELATIVE_STEP * np.minimum(sizes, x.std()), 4 * np.spacing(sizes))

        def differences(share: float) -> tuple[Floats, Floats]:
            """The rise in each column and then in the offset, and the distance that it took."""
            # A spline is undefined outside the range that it was built on.
            ends = np.minimum(x + share * steps, greatest), np.maximum(x - share * steps, least)
            high, low = (
                np.column_stack([block, np.zeros(len(x)) if offsets is None else offsets])
                for block, offsets in (self._study.encoder.vary(variable, end) for end in ends)
            )
            return high - low, ends[0] - ends[1]

        # Half a step moves a smooth column half as far, but not one that jumps or, as sqrt(x) does
        # at 0, stands upright. A flat term hides its jumps.
        rises, widths = differences(1.0)
        movement = np.abs(rises).sum(axis=0)
        smooth = not (np.abs(differences(0.5)[0]).sum(axis=0) > 0.6 * movement).any()
        for columns in self._study.encoder.terms.values():
            within = np.isin(variable.columns, columns) & self._model.kept_columns[variable.columns]
            smooth &= not within.any() or bool(movement[:-1][within].any())
        return rises[:, :-1] / widths[:, None], rises[:, -1] / widths, smooth

    def _is_estimable(self, variable: Variable, *shifts: Floats) -> bool:
        """Whether the data say what moving the variable's columns by each shift would do."""
        model = self._model
        aliased = np.flatnonzero(~model.kept_columns)
        relations = model.aliases.null_space[:, np.isin(aliased, variable.columns)]
        directions = [relations[variable.columns]]
        for block in np.split(
            model.spread(model.likelihood.inverse.null_space), len(self._coefficients) - 1
        ):
            directions.append(np.nan_to_num(block[variable.columns]))
        return not any(moves(shift, np.hstack(directions)).any() for shift in shifts)

    def _effect(
        self,
        variable: Variable,
        names: tuple[str, str],
        estimates: Floats,
        gradient: Floats,
        known: bool,
    ) -> Effect:
        model = self._model
        errors = np.linalg.norm(
            gradient.reshape(len(gradient), -1)[:, model.kept] @ model.factor, axis=1
        )
        on_bound = model.spread(model.on_bound).reshape(len(gradient) - 1, -1)
        if not known or (on_bound[:, variable.columns] == 1).any():
            errors = np.full_like(errors, np.nan)
        return Effect(*names, estimates if known else errors, errors)
