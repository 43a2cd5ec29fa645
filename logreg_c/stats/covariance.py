"""Sandwich covariances, as factors: the covariance is `factor @ factor.T`."""

import numpy as np

from logreg_c.stats.diagnostics import leverages
from logreg_c.stats.sample import Floats, Indices, Sample, or_ones

KINDS = ("HC0", "HC1", "HC2", "HC3")


def sandwich(
    sample: Sample, probabilities: Floats, bread: Floats, kind: str, clusters: Indices | None
) -> Floats:
    """`bread` is the factor of the model's own covariance. A row of trials is one observation."""
    n_rows, rank = len(sample.X), bread.shape[1]
    residuals = (sample.indicators() - probabilities) * or_ones(sample.trials, n_rows)[:, None]
    # Each observation's gradient, in units in which the information is the identity.
    gradients = np.zeros((n_rows, rank))
    for residual, block in zip(residuals.T[1:], np.split(bread, sample.n_classes - 1)):
        gradients += residual[:, None] * (sample.X @ block)

    repeats = or_ones(sample.frequencies, n_rows)
    if clusters is not None:
        n_clusters = clusters.max() + 1
        sums = [np.bincount(clusters, repeats * column) for column in gradients.T]
        gradients = np.reshape(sums, (rank, n_clusters)).T
        multipliers = np.full(n_clusters, n_clusters / (n_clusters - 1))
    elif kind == "HC0":
        multipliers = repeats
    elif kind == "HC1":
        if sample.n_observations <= rank:
            raise ValueError("cov='HC1' needs more observations than coefficients.")
        multipliers = repeats * sample.n_observations / (sample.n_observations - rank)
    else:
        slack = 1 - leverages(sample, probabilities, bread)
        if (slack < 1e-8).any():
            raise ValueError(f"cov={kind!r} is undefined here: a row has leverage 1. Use 'HC0'.")
        multipliers = repeats / slack ** (1 if kind == "HC2" else 2)
    gradients *= np.sqrt(multipliers)[:, None]
    variances, axes = np.linalg.eigh(gradients.T @ gradients)
    # With few clusters the sandwich is singular, and tests must be able to see that.
    real = variances > 1e-13 * variances.max(initial=0.0)
    return bread @ (axes[:, real] * np.sqrt(variances[real]))
