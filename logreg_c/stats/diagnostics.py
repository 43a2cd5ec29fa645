"""Residuals, leverage, and the constants that turn a loss into R's likelihood and deviance."""

import numpy as np
from scipy.special import gammaln, rel_entr, xlogy

from logreg_c.stats.sample import Floats, Sample, or_ones


def residuals(sample: Sample, probabilities: Floats, kind: str) -> Floats:
    """One column a class for "response" and "pearson"; for "deviance" one value a row."""
    observed = sample.indicators()
    trials = or_ones(sample.trials, len(observed))
    if kind == "deviance":
        sizes = np.sqrt(np.abs(2 * trials * rel_entr(observed, probabilities).sum(axis=1)))
        if sample.n_classes > 2:
            return sizes
        return np.copysign(sizes, sample.targets - probabilities[:, 1])
    differences = observed - probabilities
    if kind == "response":
        return differences
    if kind != "pearson":
        raise ValueError(f"kind must be 'deviance', 'pearson' or 'response', not {kind!r}.")
    # Summing the other classes keeps 1 - p exact when p is nearly 1.
    others = probabilities @ (1 - np.eye(sample.n_classes))
    deviations = np.sqrt(probabilities * others / trials[:, None])
    return np.divide(differences, deviations, out=differences, where=deviations > 0)


def leverages(sample: Sample, probabilities: Floats, factor: Floats) -> Floats:
    """The hat value of one observation; for more classes, the trace of its block."""
    blocks = np.split(factor, sample.n_classes - 1)
    mean = np.zeros((len(sample.X), factor.shape[1]))
    mean_square = np.zeros(len(sample.X))
    for probability, block in zip(probabilities.T[1:], blocks):
        whitened = sample.X @ block
        mean += probability[:, None] * whitened
        mean_square += probability * np.einsum("ij,ij->i", whitened, whitened)
    variance = np.maximum(mean_square - np.einsum("ij,ij->i", mean, mean), 0.0)
    return or_ones(sample.trials, len(variance)) * variance


def log_binomial_coefficients(sample: Sample) -> float:
    if sample.trials is None:
        return 0.0
    trials, successes = sample.trials, sample.trials * sample.targets
    logs = gammaln(trials + 1) - gammaln(successes + 1) - gammaln(trials - successes + 1)
    return float(logs @ or_ones(sample.frequencies, len(logs)))


def saturated_value(sample: Sample) -> float:
    """The log-likelihood, without binomial coefficients, of a model that fits every row."""
    if sample.trials is None:
        return 0.0
    shares = sample.indicators()
    return float(xlogy(shares, shares).sum(axis=1) @ or_ones(sample.weights, len(shares)))
