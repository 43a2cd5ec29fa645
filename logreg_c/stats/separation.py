"""Under separation, find the rows that are fitted perfectly and the coefficients that run away."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linprog

from logreg_c.stats.sample import Floats, Mask, Sample, or_ones

# Margins are those of unit-length rows, along directions with entries of at most 1.
_POSITIVE_MARGIN = 1e-8
_SOLVER_TOLERANCE = 1e-10
_RULED_OUT = -1e6  # an offset that makes a class's probability exactly 0


class Separation:
    """The cone of directions along which no row's fit gets worse.

    Each pair of a row's own class and a rival class has a margin. `direction` raises every margin
    that any direction in the cone raises; the likelihood's supremum is at its infinite end.
    """

    def __init__(self, sample: Sample, lower: Floats, upper: Floats) -> None:
        self._sample = sample
        present = sample.indicators() * or_ones(sample.weights, len(sample.X))[:, None] > 0
        rows, own = np.nonzero(present)
        n_rivals = sample.n_classes - 1
        self._rows, self._own = np.repeat(rows, n_rivals), np.repeat(own, n_rivals)
        self._rival = (self._own + np.tile(np.arange(n_rivals), len(rows)) + 1) % sample.n_classes

        # A held intercept cannot absorb a centre.
        centre = sample.centre * np.isinf(upper - lower)[:: sample.X.shape[1]].all()
        self._X = sample.X - centre
        scales = np.array([_typical_size(column) for column in self._X.T])
        self._X /= scales
        self._X /= np.maximum(np.linalg.norm(self._X, axis=1), 1e-300)[:, None]
        to_user = np.diag(1 / scales)
        to_user[0] -= centre / scales
        self._to_user = np.kron(np.eye(n_rivals), to_user)
        self._box = np.column_stack([-1.0 * np.isinf(lower), 1.0 * np.isinf(upper)])
        self._constraints = np.zeros((0, sample.n_coefficients))

        self._inside = np.zeros(sample.n_coefficients)
        self._separated = np.zeros(len(self._rows), dtype=bool)
        while not self._separated.all():
            direction, margins = self._furthest(self._sum_of_margins(~self._separated))
            if not (margins[~self._separated] > _POSITIVE_MARGIN).any():
                break
            self._separated |= margins > _POSITIVE_MARGIN
            self._inside += direction
        self.direction = self._in_user_units(self._inside)
        self.rows: Mask = np.bincount(self._rows[self._separated], minlength=len(sample.X)) > 0

    def limit(self) -> Sample:
        """The sample that is left to fit at the far end of `direction`."""
        sample = self._sample
        if sample.n_classes == 2:
            kept = or_ones(sample.frequencies, len(sample.X)) * ~self.rows
            return replace(sample, frequencies=kept)
        offsets = np.zeros((len(sample.X), sample.n_classes))
        offsets[self._rows[self._separated], self._rival[self._separated]] = _RULED_OUT
        return replace(sample, offsets=offsets)

    @property
    def is_complete(self) -> bool:
        return bool(self._separated.all())

    def estimates(self, affected: Mask) -> Floats:
        """For each affected coefficient, inf or -inf, or NaN if the data allow either sign."""
        signs = np.sign(self.direction)
        for j in np.flatnonzero(affected):
            if signs[j]:
                objective = -signs[j] * self._to_user[j] / np.abs(self._to_user[j]).max()
                opposite = self._in_user_units(self._furthest(objective)[0])
                signs[opposite * signs < 0] = 0.0
        return np.where(signs, np.copysign(np.inf, signs), np.nan)[affected]

    def _in_user_units(self, direction: Floats) -> Floats:
        direction = np.where(np.abs(direction) > _SOLVER_TOLERANCE, direction, 0.0)
        converted = self._to_user @ direction
        rounding = _SOLVER_TOLERANCE * (np.abs(self._to_user) @ np.abs(direction))
        return np.where(np.abs(converted) > rounding, converted, 0.0)

    def _sum_of_margins(self, pairs: Mask) -> Floats:
        counts = np.zeros((self._sample.n_classes, len(self._X)))
        np.add.at(counts, (self._own[pairs], self._rows[pairs]), 1.0)
        np.add.at(counts, (self._rival[pairs], self._rows[pairs]), -1.0)
        return (counts[1:] @ self._X).ravel()

    def _furthest(self, objective: Floats) -> tuple[Floats, Floats]:
        """Maximise over the cone. Few of its faces matter, so add them as they are crossed."""
        while True:
            solution = linprog(
                -objective,
                A_ub=-self._constraints,
                b_ub=np.zeros(len(self._constraints)),
                bounds=self._box,
                options={"primal_feasibility_tolerance": _SOLVER_TOLERANCE, "presolve": False},
            )
            if not solution.success:
                raise ValueError(
                    "The classes are separated, in columns too ill-conditioned to say which "
                    f"({solution.message}). Pass firth=True for finite estimates."
                )
            scores = self._X @ self._sample.by_class(solution.x).T
            margins = scores[self._rows, self._own] - scores[self._rows, self._rival]
            crossed = np.flatnonzero(margins < -_POSITIVE_MARGIN)
            if not crossed.size:
                return solution.x, margins
            # Repeated rows have the same margin, and one of them is enough.
            _, worst = np.unique(margins[crossed], return_index=True)
            pairs = crossed[worst[: 2 * len(objective) + 50]]
            classes = np.eye(self._sample.n_classes)[:, 1:]
            signs = classes[self._own[pairs]] - classes[self._rival[pairs]]
            faces = signs[:, :, None] * self._X[self._rows[pairs], None, :]
            self._constraints = np.vstack([self._constraints, faces.reshape(len(pairs), -1)])


def _typical_size(column: Floats) -> float:
    sizes = np.abs(column[column != 0])
    return float(np.median(sizes)) if sizes.size else 1.0
