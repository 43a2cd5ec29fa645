"""Time one row of 30 features through the exported C header, and through scikit-learn.

Target: the header is at least 1,000 times as fast. It is compiled with plain `cc -O2`.
"""

import os
import shlex
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from _shared import best_time
from sklearn.datasets import load_breast_cancer

from logreg_c import LogisticRegression

N_SWEEPS = 2000

# The volatile pointer keeps each call a real one: not inlined, hoisted or overlapped by hand.
PROGRAM = """
#include <stdio.h>
#include <time.h>
#include "model.h"

static double rows[N_ROWS][model_N_FEATURES];
static void (*volatile predict_proba)(const double *, double *) = model_predict_proba;

int main(void)
{
    double out[model_N_CLASSES], total = 0;
    if (fread(rows, sizeof rows, 1, stdin) != 1)
        return 1;
    clock_t start = clock();
    for (int sweep = 0; sweep < N_SWEEPS; sweep++)
        for (int i = 0; i < N_ROWS; i++) {
            predict_proba(rows[i], out);
            total += out[1];
        }
    double calls = (double)N_SWEEPS * N_ROWS;
    printf("%.17g %.17g", (double)(clock() - start) / CLOCKS_PER_SEC / calls, total / calls);
    return 0;
}
"""


def seconds_in_c(model, X):
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "model.h").write_text(model.to_c("model"))
        (directory / "main.c").write_text(PROGRAM)
        compiler = shlex.split(os.environ.get("CC", "cc"))
        options = ["-O2", f"-DN_ROWS={len(X)}", f"-DN_SWEEPS={N_SWEEPS}"]
        subprocess.run([*compiler, *options, "main.c", "-omain", "-lm"], cwd=directory, check=True)
        runs = [subprocess.check_output(directory / "main", input=X.tobytes()) for _ in range(5)]
    seconds, mean_probability = min(tuple(map(float, run.split())) for run in runs)
    np.testing.assert_allclose(mean_probability, model.predict_proba(X)[:, 1].mean(), rtol=1e-9)
    return seconds


def main():
    X, y = load_breast_cancer(return_X_y=True)
    for penalty in ("l2", "l1"):
        model = LogisticRegression(penalty=penalty).fit(X, y)
        peer = best_time(partial(model.to_sklearn().predict_proba, X[:1]))
        print(f"{penalty}, {np.count_nonzero(model.coef_)} of {X.shape[1]} coefficients not zero")
        for name, seconds in [
            ("scikit-learn", peer),
            ("logreg_c", best_time(partial(model.predict_proba, X[:1]))),
            ("exported header", seconds_in_c(model, X)),
        ]:
            print(f"  {name:16}{1e9 * seconds:12,.1f} ns a row{peer / seconds:10,.0f}x")


if __name__ == "__main__":
    main()
