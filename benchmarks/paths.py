"""Time a 100-point lasso path beside R's glmnet, on the same grid, if Rscript is on PATH.

Target: twice as fast as glmnet at its default threshold. Each side's accuracy is its worst point,
against our path at tol=1e-8: the relative excess of the objective, and the largest error in a
training probability. glmnet is timed inside R, without loading the data.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
from _shared import best_time, datasets, log_probabilities, make_parser

from logreg_c import RegularizationPath, regularization_path

# For each point, the coefficients (n_scores x n_features, dense or sparse) and the intercepts.
Fits = list[tuple[Any, np.ndarray]]

R_PROGRAM = """
suppressMessages({library(glmnet); library(Matrix)})
y <- factor(scan("y.txt", quiet = TRUE))
lambda <- scan("lambda.txt", quiet = TRUE)
X <- if (file.exists("X.mtx")) as(readMM("X.mtx"), "CsparseMatrix") else
  matrix(readBin("X.bin", "double", file.size("X.bin") / 8), length(y))
family <- if (nlevels(y) == 2) "binomial" else "multinomial"
times <- c()
while (length(times) < 20 && sum(times) < 2) {
  start <- Sys.time()
  fit <- glmnet(X, y, family, lambda = lambda, standardize = FALSE)
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
invisible(writeMM(if (is.list(fit$beta)) do.call(rbind, fit$beta) else fit$beta, "coefs.mtx"))
writeBin(as.vector(fit$a0), "intercepts.bin")
cat(min(times))
"""


def run_glmnet(X: Any, y: np.ndarray, Cs: np.ndarray) -> tuple[float, Fits]:
    """Its time and its fits, which are fewer than `Cs` if it gave up."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if sp.issparse(X):
            scipy.io.mmwrite(folder / "X.mtx", X)
        else:
            X.T.tofile(folder / "X.bin")
        np.savetxt(folder / "y.txt", y, fmt="%d")
        np.savetxt(folder / "lambda.txt", 1 / (Cs * len(y)))
        seconds = subprocess.check_output(["Rscript", "-e", R_PROGRAM.strip()], cwd=folder)
        coefs = sp.csr_matrix(scipy.io.mmread(folder / "coefs.mtx", spmatrix=False).T)
        intercepts = np.fromfile(folder / "intercepts.bin").reshape(coefs.shape[0], -1)
    fits = [(coef.reshape(len(b), -1).tocsr(), b) for coef, b in zip(coefs, intercepts)]
    return float(seconds), fits


def fits_of(path: RegularizationPath) -> Fits:
    return [(sp.csr_matrix(path.model(i).coef_), b) for i, b in enumerate(path.intercepts)]


def accuracy(X: Any, y: np.ndarray, Cs: np.ndarray, fits: Fits, optima: Fits) -> str:
    def evaluate(C: float, coef: Any, intercept: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_probabilities(X, coef.toarray(), intercept)
        return abs(coef).sum() / C - logs[np.arange(len(y)), y].sum(), np.exp(logs)

    gap = error = 0.0
    for C, fit, optimum in zip(Cs, fits, optima):
        (value, p), (best, best_p) = evaluate(C, *fit), evaluate(C, *optimum)
        gap, error = max(gap, value / best - 1), max(error, np.abs(p - best_p).max())
    return f"gap {gap:.0e}, probability error {error:.0e}, {len(fits)} points"


def compare(X: Any, y: np.ndarray, glmnet_grid: bool) -> None:
    with_grid = best_time(lambda: regularization_path(X, y))
    Cs = regularization_path(X, y).Cs
    print(f"  choosing our grid, and the path: {with_grid:.4f} s")
    if glmnet_grid:
        Cs = Cs[0] * np.geomspace(1, 1e2 if X.shape[0] < X.shape[1] else 1e4, 100)
    path = regularization_path(X, y, Cs=Cs)
    optima = fits_of(regularization_path(X, y, Cs=Cs, tol=1e-8))
    ours = best_time(lambda: regularization_path(X, y, Cs=Cs))
    print(f"  C from {Cs[0]:.3g} to {Cs[-1]:.3g}, up to {path.n_nonzero.max()} non-zeros")
    print(f"  logreg_c {ours:8.4f} s  {accuracy(X, y, Cs, fits_of(path), optima)}", flush=True)
    if shutil.which("Rscript"):
        theirs, fits = run_glmnet(X, y, Cs)
        print(f"  glmnet   {theirs:8.4f} s  {accuracy(X, y, Cs, fits, optima)}")
        print(f"  {theirs / ours:.1f}x as fast", flush=True)


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument(
        "--glmnet-grid", action="store_true", help="use glmnet's span of 2 or 4 decades, not ours"
    )
    arguments = parser.parse_args()
    for label, X, y in datasets(arguments):
        print(label)
        compare(X, y, arguments.glmnet_grid)
