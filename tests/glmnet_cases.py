"""Problems that R's glmnet also solves. To record its fits, run this with Rscript and glmnet 5."""

import json
import subprocess
from pathlib import Path

import numpy as np
from optimality import make_data

RECORD = Path(__file__).parent / "data" / "glmnet_fits.json"
CS = [0.03, 0.3, 3.0]

# The conversions are those of docs/from-glmnet.md. glmnet takes its lambdas in descending order.
R_PROGRAM = """
suppressMessages({library(glmnet); library(jsonlite)})
given <- function(value, default) if (is.null(value)) default else value
fit <- function(case) {
  weights <- given(case$sample_weight, rep(1, nrow(case$X)))
  factors <- given(case$penalty_factor, rep(1, ncol(case$X)))
  binary <- max(case$y) == 1
  model <- glmnet(case$X, factor(case$y), if (binary) "binomial" else "multinomial",
    weights = weights, offset = case$offset, alpha = case$l1_ratio, penalty.factor = factors,
    lambda = mean(factors) / (case$Cs * sum(weights)), intercept = given(case$fit_intercept, TRUE),
    lower.limits = given(case$lower_bounds, -Inf), upper.limits = given(case$upper_bounds, Inf),
    standardize = given(case$standardize, FALSE), control = list(thresh = 1e-17, maxit = 1e6))
  betas <- if (binary) list(model$beta) else unname(model$beta)
  list(coefs = lapply(betas, as.matrix), intercepts = matrix(model$a0, ncol = length(case$Cs)))
}
cat(toJSON(lapply(fromJSON(readLines("stdin", warn = FALSE)), fit), digits = I(10)))
"""


def make_cases():
    """name -> the arguments of regularization_path."""
    cases = {}
    for family, n_classes in [("binary", 2), ("multinomial", 3)]:
        X, y = make_data(n_classes, n_rows=150, n_features=4, seed=3)
        X = X * [1, 5, 0.3, 2] + [0, 3, 1, -2]
        random = np.random.RandomState(1)
        options = {
            "weights": {"sample_weight": random.uniform(0.2, 3, len(y))},
            "offset": {"offset": random.normal(size=(len(y), 3) if n_classes == 3 else len(y))},
            "factors": {"penalty_factor": np.array([0, 0.5, 1, 4])},
            "bounds": {"lower_bounds": np.array([-0.2, 0, -9, -9]), "upper_bounds": 0.15},
            "standardize": {"standardize": True},
        }
        options["together"] = {k: v for option in options.values() for k, v in option.items()}
        if n_classes == 3:  # glmnet does not converge with a bound on a free multinomial column.
            del options["together"]["lower_bounds"], options["together"]["upper_bounds"]
        options |= {"plain": {}, "no-intercept": {"fit_intercept": False}}
        for name, option in options.items():
            for l1_ratio in [0.0, 0.5, 1.0]:
                problem = {"X": X, "y": y, "Cs": CS, "l1_ratio": l1_ratio}
                cases[f"{family}-{name}-{l1_ratio}"] = problem | option
    return cases


if __name__ == "__main__":
    problems = json.dumps(make_cases(), default=np.ndarray.tolist)
    answer = subprocess.check_output(
        ["Rscript", "-e", R_PROGRAM.strip()], input=problems, text=True
    )
    lines = [f"{json.dumps(name)}: {json.dumps(fit)}" for name, fit in json.loads(answer).items()]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
