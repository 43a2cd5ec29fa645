"""Generated data for the tests of logit."""

import numpy as np
import pandas as pd
from scipy.special import expit


def patients(n=400, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "x": rng.normal(size=n),
            "age": rng.integers(20, 80, n),
            "smoke": rng.integers(0, 2, n),
            "group": rng.choice(["a", "b", "c"], n),
            "count": rng.integers(0, 4, n),
            "known": rng.normal(size=n) / 2,
        }
    )
    score = -1.5 + data.x + 0.03 * data.age - 0.6 * data.smoke + 0.5 * (data.group == "b")
    data["y"] = (rng.random(n) < expit(score)).astype(int)
    utilities = np.outer(score, [0, 1, -0.5]) + rng.gumbel(size=(n, 3))
    data["choice"] = np.array(["bus", "car", "walk"])[utilities.argmax(axis=1)]
    return data
