"""Likelihood-ratio tests, Wald tests and linear contrasts."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from formulaic.errors import FormulaicError
from formulaic.utils.constraints import LinearConstraints
from scipy.special import chdtrc, log_softmax

from logreg_c._input.numbers import as_float64
from logreg_c.stats.firth import PenalisedLikelihood
from logreg_c.stats.information import find_aliases, screen_aliases
from logreg_c.stats.likelihood import Likelihood
from logreg_c.stats.model import Model, columns_named
from logreg_c.stats.profile import require_likelihood_theory
from logreg_c.stats.sample import Floats, Mask, Sample, or_ones


class ChiSquaredTest(NamedTuple):
    """A test statistic, its degrees of freedom and its p-value."""

    statistic: float
    df: int
    p_value: float


def _chi_squared(statistic: float, df: int) -> ChiSquaredTest:
    if df == 0:
        raise ValueError("There is nothing to test: the model is the same without those terms.")
    statistic = max(float(statistic), 0.0)
    return ChiSquaredTest(statistic, int(df), float(chdtrc(df, statistic)))


def term_columns(model: Model, terms: str | list[str] | None) -> Mask:
    """The columns of the named terms; for None, all but the intercept."""
    if terms is None:
        return np.arange(len(model.kept_columns)) >= model.sample.has_intercept
    chosen = np.zeros(len(model.kept_columns), dtype=bool)
    for name in [terms] if isinstance(terms, str) else terms:
        chosen[columns_named(model.study.encoder, name)] = True
    return chosen


def maximum_without(model: Model, columns: Mask) -> tuple[float, int]:
    """The maximum without some columns, and the number of coefficients lost with them."""
    n_scores = model.sample.n_classes - 1
    if isinstance(model.likelihood, PenalisedLikelihood):
        held = columns[model.kept_columns]
        return model.likelihood.without(held).value, int(held.sum())
    value, rank = ordinary_maximum(model.study.sample, ~columns)
    return value, n_scores * (model.sample.X.shape[1] - rank)


def ordinary_maximum(sample: Sample, columns: Mask) -> tuple[float, int]:
    """The maximum over some columns, and their rank. One that was aliased may now count."""
    if columns.any():
        reduced = sample.with_columns(columns)
        if (kept := ~screen_aliases(reduced).dependent).any():
            return Likelihood(reduced.with_columns(kept)).optimum.value, int(kept.sum())
    return value_at(sample, np.zeros(sample.n_coefficients)), 0


def value_at(sample: Sample, coefficients: Floats) -> float:
    """The ordinary log-likelihood, without its binomial coefficients."""
    logs = log_softmax(sample.scores(coefficients), axis=1)
    return float((sample.indicators() * logs).sum(axis=1) @ or_ones(sample.weights, len(logs)))


def ratio_test(model: Model, columns: Mask) -> ChiSquaredTest:
    require_likelihood_theory(model, "Likelihood-ratio tests", "wald_test")
    value, df = maximum_without(model, columns)
    return _chi_squared(2 * (model.likelihood.optimum.value - value), df)


def nested_test(first: Model, second: Model) -> ChiSquaredTest:
    small, large = sorted((first, second), key=lambda model: model.n_parameters)
    for model in (small, large):
        require_likelihood_theory(model, "Likelihood-ratio tests", "wald_test")
    if small.firth != large.firth:
        raise ValueError("A Firth fit cannot be compared with an ordinary one.")
    _require_same_rows(small, large)

    # Each column of the small model, and the change of offset, as a mix of the large one's.
    n_rows = len(large.sample.X)
    offsets = [
        np.zeros(n_rows) if m.sample.offsets is None else m.sample.offsets for m in (small, large)
    ]
    joined = np.column_stack([large.sample.X, small.sample.X, offsets[0] - offsets[1]])
    aliases = find_aliases(replace(large.sample, X=joined))
    width = large.sample.X.shape[1]
    if not aliases.dependent[width:].all():
        raise ValueError(
            "Neither model is a special case of the other on the same rows, so there is no "
            "likelihood-ratio test. Compare their aic or bic."
        )
    df = large.n_parameters - small.n_parameters
    value = small.likelihood.optimum.value
    if isinstance(large.likelihood, PenalisedLikelihood):
        # Each model has a penalty of its own, so the small one is fitted again under the large's.
        mixes = -aliases.null_space[:width]
        value = large.likelihood.within(mixes[:, -1], mixes[:, :-1]).value
    return _chi_squared(2 * (large.likelihood.optimum.value - value), df)


def _require_same_rows(first: Model, second: Model) -> None:
    counts = [len(model.sample.X) for model in (first, second)]
    if counts[0] != counts[1]:
        raise ValueError(
            f"The models were fitted to different rows ({counts[0]} and {counts[1]}), so their "
            "likelihoods cannot be compared. Drop the rows with missing values before both fits."
        )
    same = all(
        np.array_equal(
            or_ones(getattr(first.sample, name), counts[0]),
            or_ones(getattr(second.sample, name), counts[0]),
        )
        for name in ("targets", "frequencies", "trials")
    )
    labels = [model.study.row_labels for model in (first, second)]
    both_dropped = first.study.n_missing and second.study.n_missing
    if not same or (both_dropped and not labels[0].equals(labels[1])):
        raise ValueError(
            "The models were fitted to different rows, outcomes or weights, so their likelihoods "
            "cannot be compared."
        )


def wald_test(model: Model, columns: Mask) -> ChiSquaredTest:
    chosen = np.tile(columns[model.kept_columns], model.sample.n_classes - 1)
    if unusable := model.names(chosen & np.isnan(model.std_errors)):
        raise ValueError(f"There is no Wald test of {unusable}: they have no standard error.")
    errors = model.std_errors[chosen]
    factor = model.factor[chosen] / errors[:, None]
    whitened, _, rank, _ = np.linalg.lstsq(factor, model.coefficients[chosen] / errors, rcond=1e-12)
    if rank < len(errors):
        raise ValueError(f"There are too few clusters to test {len(errors)} coefficients at once.")
    return _chi_squared(float(whitened @ whitened), len(errors))


def read_contrasts(model: Model, contrasts: Any) -> tuple[Floats, Floats, list[Any]]:
    """A matrix over every coefficient, the constant added to each row, and the rows' names."""
    size = len(model.kept)
    if isinstance(contrasts, str | Mapping):
        contrasts = [contrasts]
    if isinstance(contrasts, list) and all(isinstance(c, str | Mapping) for c in contrasts):
        rows = [_read_contrast(model, contrast) for contrast in contrasts]
        matrix, constants = (
            np.reshape(rows, (-1, size + 1))[:, :size],
            np.array([r[size] for r in rows]),
        )
        names: list[Any] = [c if isinstance(c, str) else _describe(c) for c in contrasts]
    else:
        matrix = np.atleast_2d(as_float64(contrasts, "A contrast"))
        constants, names = np.zeros(len(matrix)), list(range(len(matrix)))
    if matrix.shape[1:] != (size,) or not np.isfinite(matrix).all():
        raise ValueError(f"A contrast needs one finite number for each of the {size} coefficients.")
    return matrix, constants, names


def _read_contrast(model: Model, contrast: str | Mapping[Any, float]) -> Floats:
    row = np.zeros(len(model.kept) + 1)
    encoder, classes = model.study.encoder, model.study.outcome.classes[1:]
    if isinstance(contrast, str):
        if len(classes) > 1:
            raise ValueError("With more than two classes, give a dict keyed by (class, term).")
        try:
            parsed = LinearConstraints.from_spec(contrast, variable_names=encoder.columns)
            (row[:-1],), (row[-1],) = parsed.constraint_matrix, -parsed.constraint_values
        except (FormulaicError, KeyError, RuntimeError, ValueError) as error:
            raise ValueError(
                f"Cannot read {contrast!r} as one linear combination of {encoder.columns}. Put "
                "names with punctuation in `backticks`, or give a dict of multipliers."
            ) from error
        return row
    for key, multiplier in contrast.items():
        label, name = key if isinstance(key, tuple) else (classes[0], key)
        if label not in classes or isinstance(key, tuple) != (len(classes) > 1):
            raise ValueError(f"{key!r} is not a label of coef, such as {model.labels[-1]!r}.")
        columns = columns_named(encoder, name)
        if len(columns) != 1:
            raise ValueError(f"{name!r} has several coefficients; name one of them.")
        row[classes.index(label) * len(encoder.columns) + columns[0]] += multiplier
    return row


def _describe(contrast: Mapping[Any, float]) -> str:
    return " ".join(f"{multiplier:+g}*{key}" for key, multiplier in contrast.items())


def estimate_contrasts(model: Model, matrix: Floats) -> tuple[Floats, Floats]:
    """Estimates and standard errors; NaN for what involves a coefficient that has none."""
    functions = matrix[:, model.kept]
    estimates = functions @ model.coefficients
    estimates[matrix[:, ~model.kept].any(axis=1) | model.is_undetermined(functions)] = np.nan
    errors = np.linalg.norm(functions @ model.factor, axis=1)
    errors[np.isnan(estimates) | functions[:, model.on_bound].any(axis=1)] = np.nan
    return estimates, errors
