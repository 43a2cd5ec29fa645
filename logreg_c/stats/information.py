"""Invert the information matrix accurately, and find the columns that it cannot tell apart."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import softmax

from logreg_c._core.errors import DataError
from logreg_c._core.moments import derivatives
from logreg_c.stats.sample import Floats, Mask, Sample, or_ones

# Cholesky loses about the square of the condition number. Past this one, we pay for a QR.
_LARGEST_CHOLESKY_CONDITION = 3e3
# A column is aliased if what is new in it is this small a part of its spread ...
_ALIASED_SPREAD = 1e-10
# ... or of the size of the raw values, where it is their rounding error.
_ALIASED_ROUNDING = 1e-14
_NEGLIGIBLE = 1e-7
_BLOCK_ROWS = 4096
_SCREEN_STRIDE = 61
_LARGEST = 1e110  # of a column; squares of more, or of less than its inverse, leave float64


@dataclass(frozen=True)
class Inverse:
    """A generalised inverse of the information, `factor @ factor.T`, in the user's units.

    The factor is kept, not the product: a variance taken from the product would lose twice as many
    digits to a column such as a timestamp.
    """

    factor: Floats
    dependent: Mask  # coefficients whose columns are combinations of earlier ones
    null_space: Floats  # for each of those, a direction that changes no fitted value


def invert_information(sample: Sample, coefficients: Floats, free: Mask | None = None) -> Inverse:
    """Invert the information at `coefficients`, over those that are `free`."""
    size = sample.n_coefficients
    chosen = np.arange(size) if free is None else np.flatnonzero(free)
    dependent = np.zeros(size, dtype=bool)
    try:
        hessian = _centred_hessian(sample, coefficients)
    except DataError:  # the core numbers the columns without the intercept
        _refuse_extreme_columns(sample.X)
        raise
    inverse = _inverse_cholesky(sample, hessian if free is None else hessian[free][:, free], chosen)
    if inverse is not None:
        factor = np.zeros((size, len(chosen)))
        factor[chosen] = inverse
        return Inverse(_uncentre(sample, factor), dependent, np.zeros((size, 0)))

    _refuse_extreme_columns(sample.X)
    triangle = _centred_triangle(sample, coefficients)
    spreads = np.linalg.norm(triangle, axis=0)
    sizes = _raw_sizes(sample, spreads)
    basis, factor = np.zeros((size, 0)), np.zeros((size, 0))
    relations = []
    for j in chosen.tolist():
        # Gram-Schmidt in column order, done twice for orthogonality. basis = triangle @ factor.
        remainder, relation = triangle[:, j].copy(), np.eye(1, size, j)[0]
        for _ in range(2):
            overlap = basis.T @ remainder
            remainder -= basis @ overlap
            relation -= factor @ overlap
        length = np.linalg.norm(remainder)
        if length > _ALIASED_SPREAD * spreads[j] + _ALIASED_ROUNDING * (np.abs(relation) @ sizes):
            basis = np.column_stack([basis, remainder / length])
            factor = np.column_stack([factor, relation / length])
        else:
            dependent[j] = True
            relations.append(_exact_relation(sample, relation, spreads, j))
    return Inverse(_uncentre(sample, factor), dependent, np.reshape(relations, (-1, size)).T)


def find_aliases(sample: Sample) -> Inverse:
    """Invert the Gram matrix of X, whose dependent columns are the aliased ones."""
    targets = sample.targets if sample.n_classes == 2 else np.minimum(sample.targets, 1.0)
    plain = Sample(sample.X, sample.has_intercept, targets, 2)
    return invert_information(plain, np.zeros(plain.n_coefficients))


def screen_aliases(sample: Sample) -> Inverse:
    """`find_aliases`, or that of a few rows if those already show that there are none."""
    if len(sample.X) >= _SCREEN_STRIDE * max(1000, 10 * sample.X.shape[1]):
        few = sample.X[::_SCREEN_STRIDE]
        # A rare level, which those rows miss, adds some rows of its own.
        missed = np.flatnonzero((few == few[0]).all(axis=0))[int(sample.has_intercept) :]
        extra = [sample.X[np.flatnonzero(sample.X[:, j] != few[0, j])[:4]] for j in missed]
        few = np.vstack([few, *extra])
        aliases = find_aliases(Sample(few, sample.has_intercept, np.zeros(len(few)), 2))
        if not aliases.dependent.any():
            return aliases
    return find_aliases(sample)


def moves(functions: Floats, directions: Floats) -> Mask:
    """Which linear functions (rows) change, beyond rounding, along some direction (column)."""
    change = np.abs(functions @ directions)
    return (change > 1e-9 * (np.abs(functions) @ np.abs(directions))).any(axis=1)


def _centred_hessian(sample: Sample, coefficients: Floats) -> Floats:
    first = int(sample.splits_intercept())
    n_columns = sample.X.shape[1]
    rows = sample.by_class(coefficients)[sample.scored]
    intercept = first * (rows[:, 0] + rows @ sample.centre)
    _, _, hessian = derivatives(
        sample.rows(sample.X[:, first:]), rows[:, first:].copy(), intercept, sample.centre[first:]
    )
    # The core puts an intercept last in each class; ours is first, or absent.
    width = n_columns - first + 1
    order = (np.arange(n_columns) - first) % width
    if sample.n_classes > 2:
        order = (width * np.arange(1, sample.n_classes)[:, None] + order).ravel()
    return hessian[order][:, order]


def _inverse_cholesky(sample: Sample, hessian: Floats, chosen: np.ndarray) -> Floats | None:
    spreads = np.sqrt(np.abs(hessian.diagonal()))
    if not len(hessian) or not 1 / _LARGEST < spreads.min() <= spreads.max() < _LARGEST:
        return None
    if (spreads < 1e3 * _ALIASED_ROUNDING * spreads[0] * _centres(sample)[chosen]).any():
        return None
    triangle, failed = dpotrf(hessian / spreads / spreads[:, None])
    if failed:
        return None
    inverse = dtrtri(triangle)[0]
    well_conditioned = np.abs(inverse).max() < _LARGEST_CHOLESKY_CONDITION
    return inverse / spreads[:, None] if well_conditioned else None


def _refuse_extreme_columns(X: Floats) -> None:
    for column, size in enumerate(np.maximum(X.max(axis=0), -X.min(axis=0))):
        if size and not 1 / _LARGEST < size < _LARGEST:
            raise DataError(f"values of size {size:g} are beyond what can be computed with", column)


def _centred_triangle(sample: Sample, coefficients: Floats) -> Floats:
    """The R of a QR of the weighted rows, so that R'R is the information."""
    size = sample.n_coefficients
    scores = sample.scores(coefficients)
    probabilities = softmax(scores, axis=1)
    weights = or_ones(sample.weights, len(scores))
    triangle = np.zeros((size, size))
    for start in range(0, len(scores), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        X, p = sample.X[block] - sample.centre, probabilities[block]
        for k in range(1, sample.n_classes):
            # A multinomial is a chain of choices: class k, or one of those before it.
            before = p[:, :k].sum(axis=1)
            tiny = np.finfo(np.float64).tiny
            variance = weights[block] * p[:, k] * before / np.maximum(before + p[:, k], tiny)
            contrast = np.zeros((len(X), sample.n_classes))
            contrast[:, :k] = -p[:, :k] / np.maximum(before, tiny)[:, None]
            contrast[:, k] = 1.0
            contrast *= np.sqrt(variance)[:, None]
            rows = (contrast[:, 1:, None] * X[:, None, :]).reshape(len(X), size)
            triangle = np.asarray(np.linalg.qr(np.vstack([triangle, rows]), mode="r"))
    return triangle


def _centres(sample: Sample) -> Floats:
    return np.abs(np.concatenate([sample.centre] * (sample.n_classes - 1)))


def _raw_sizes(sample: Sample, spreads: Floats) -> Floats:
    """A bound on the norm of each column before centring."""
    n_columns = sample.X.shape[1]
    return spreads + _centres(sample) * np.repeat(spreads[::n_columns], n_columns)


def _uncentre(sample: Sample, directions: Floats) -> Floats:
    """Move the centring back into the intercepts, in place."""
    blocks = directions.reshape(sample.n_classes - 1, sample.X.shape[1], directions.shape[1])
    blocks[:, 0] -= sample.centre @ blocks
    return directions


def _exact_relation(sample: Sample, relation: Floats, spreads: Floats, column: int) -> Floats:
    """A relation in the user's units, with zeros for the columns that only rounding put in it."""
    shares = np.abs(relation) * spreads
    relation[(shares < _NEGLIGIBLE * shares.max()) & (np.arange(len(shares)) != column)] = 0.0
    if sample.has_intercept:
        blocks = relation.reshape(sample.n_classes - 1, -1)
        size = np.abs(blocks[:, 0]) + np.abs(blocks) @ np.abs(sample.centre)
        intercepts = blocks[:, 0] - blocks @ sample.centre
        blocks[:, 0] = np.where(np.abs(intercepts) > 1e-11 * size, intercepts, 0.0)
    return relation
