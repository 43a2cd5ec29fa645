"""The true optimum of a small problem, by a method that shares nothing with the solvers.

It is an active-set Newton method in extended precision, with steps from least squares on the
Hessian's square root. It ends only where the optimality conditions hold, so it may start from the
fit that it judges.
"""

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from threadpoolctl import ThreadpoolController

WIDE = np.longdouble
# On a busy machine, BLAS threads that wait for each other make small factorisations crawl.
one_blas_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


class Truth:
    def __init__(self, model, X, y, sample_weight=None, offset=None):
        X = np.asarray(X.toarray() if sp.issparse(X) else X, WIDE)
        weight = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, float)
        used = weight > 0
        n_scores, n_features = model.coef_.shape
        offset = np.zeros((len(X), n_scores)) if offset is None else offset
        self.offset, self.weight = np.reshape(offset, (len(X), -1))[used], weight[used]
        self.own = np.eye(len(model.classes_))[np.searchsorted(model.classes_, y)[used]]
        scaling = model.intercept_scaling if model.solver == "liblinear" else np.inf
        self.centre = np.median(X[used], axis=0) * (model.fit_intercept and scaling == np.inf)
        self.Z = np.c_[X[used] - self.centre, np.full(used.sum(), WIDE(model.fit_intercept))]

        def laid_out(values, default, for_intercept):
            values = np.broadcast_to(default if values is None else values, model.coef_.shape)
            return np.c_[values, np.full(n_scores, for_intercept)].astype(WIDE)

        self.l1 = laid_out(model.penalty_factor, 1.0, 1 / scaling) * model.l1_ratio / model.C
        self.l2 = laid_out(model.penalty_factor, 1.0, scaling**-2) * (1 - model.l1_ratio) / model.C
        self.lower = laid_out(model.lower_bounds, -np.inf, -np.inf)
        self.upper = laid_out(model.upper_bounds, np.inf, np.inf)
        coef = np.asarray(model.coef_, WIDE)
        self.fitted = np.c_[coef, model.intercept_ + coef @ self.centre]

    def evaluate(self, theta):
        z = self.Z @ theta.T + self.offset
        z = np.c_[np.zeros_like(z), z] if len(theta) == 1 else z
        z = z - (z * self.own).sum(axis=1, keepdims=True)
        losses = np.logaddexp.reduce(z, axis=1)
        penalty = (self.l1 * abs(theta) + self.l2 * theta**2 / 2).sum()
        return self.weight @ losses + penalty, np.exp(z - losses[:, None])

    def step(self, theta, p):
        """Newton's step for the variables off their kinks, and those that want to leave one."""
        others = (p * (1 - self.own)).sum(axis=1, keepdims=True)
        residual = np.where(self.own == 1, -others, p)[:, -len(theta) :]
        gradient = (residual.T * self.weight) @ self.Z + self.l2 * theta
        up = np.minimum(gradient + np.where(theta >= 0, self.l1, -self.l1), 0)
        down = np.maximum(gradient + np.where(theta > 0, self.l1, -self.l1), 0)
        slope = up * (theta < self.upper) + down * (theta > self.lower)
        inside = ((theta != 0) | (self.l1 == 0)) & (self.lower < theta) & (theta < self.upper)
        spread = (np.eye(p.shape[1]) - p[:, None, :])[:, :, -len(theta) :]
        spread = spread * np.sqrt(self.weight[:, None] * p)[:, :, None]
        free = inside | (slope != 0)
        while True:
            scores, columns = np.nonzero(free)
            root = (spread[:, :, scores] * self.Z[:, None, columns]).reshape(p.size, len(scores))
            root = np.r_[root, np.diag(np.sqrt(self.l2[free]))]
            norms = np.sqrt((root**2).sum(axis=0))
            norms[norms == 0] = 1
            step = np.zeros_like(theta)
            if free.any():
                damped = np.r_[(root / norms).astype(float), 1e-12 * np.eye(len(norms))]
                factor = scipy.linalg.qr(damped, mode="r")[0][: len(norms)]
                solved = scipy.linalg.cho_solve(
                    (factor, False), (slope[free] / norms).astype(float)
                )
                step[free] = -solved / norms
            uphill = free & ~inside & (step * slope > 0)
            if not uphill.any():
                return step, -(step * slope).sum()
            free &= ~uphill

    @one_blas_thread
    def optimum(self):
        theta = self.fitted
        value, p = self.evaluate(theta)
        for _ in range(300):
            step, decrement = self.step(theta, p)
            if decrement < 1e-24 * value:
                break
            floor = np.maximum(self.lower, np.where((self.l1 > 0) & (theta > 0), 0, -np.inf))
            ceiling = np.minimum(self.upper, np.where((self.l1 > 0) & (theta < 0), 0, np.inf))
            with np.errstate(all="ignore"):
                room = np.where(step > 0, ceiling - theta, floor - theta) / step
            blocked = min(1, room[step != 0].min() * (1 + 1e-15))
            for length in [1, *(blocked * 0.25 ** np.arange(25))]:
                trial = np.clip(theta + length * step, floor, ceiling)
                trial_value, trial_p = self.evaluate(trial)
                if trial_value < value or (length == blocked < 1 and trial_value == value):
                    theta, value, p = trial, trial_value, trial_p
                    break
            else:
                break
        assert decrement < 1e-8 * value, "the reference itself did not converge"
        return value, p


def errors(model, X, y, sample_weight=None, offset=None):
    """A fit's relative gap, and its largest error in a training probability."""
    truth = Truth(model, X, y, sample_weight, offset)
    assert (truth.lower <= truth.fitted).all()
    assert (truth.fitted <= truth.upper).all()
    value, p = truth.evaluate(truth.fitted)
    best, best_p = truth.optimum()
    return float(value / best - 1), float(abs(p - best_p).max())


def assert_promise(model, X, y, sample_weight=None, offset=None):
    gap, error = errors(model, X, y, sample_weight, offset)
    assert gap <= 1e-6
    assert error <= 1e-3
