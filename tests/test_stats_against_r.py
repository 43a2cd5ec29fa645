"""logit against R's glm, sandwich, logistf and multinom, as recorded by data/stats_reference.R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from logreg_c import logit

R = json.loads((Path(__file__).parent / "data" / "stats_reference.json").read_text())
DATA = pd.DataFrame(R["data"])
GLMS = [(formula, {}, expected) for formula, expected in R["glm"].items()]
GLMS.append(("y ~ x + age + group", {"weights": "count"}, R["weighted"]))
each_glm = pytest.mark.parametrize(("formula", "options", "r"), GLMS, ids=[*R["glm"], "weighted"])


def close(ours, theirs, rtol=1e-6, atol=1e-9):
    assert_allclose(np.asarray(ours), np.array(theirs, dtype=float), rtol=rtol, atol=atol)


@each_glm
def test_estimates_and_fit_statistics(formula, options, r):
    result = logit(formula, DATA, **options)
    for name in ("coef", "std_err", "p_value", "log_likelihood", "deviance", "null_deviance"):
        close(getattr(result, name), r[name])
    close([result.aic, result.bic, result.df_resid], [r["aic"], r["bic"], r["df_resid"]])
    close(np.sqrt(np.diag(result.cov)), r["std_err"])


@each_glm
def test_sandwiches(formula, options, r):
    for kind, errors in r["robust"].items():
        close(logit(formula, DATA, cov=kind, **options).std_err, errors)
    close(logit(formula, DATA, cluster="site", **options).std_err, r["clustered"])


@each_glm
def test_profile_intervals(formula, options, r):
    close(logit(formula, DATA, **options).conf_int(method="profile"), r["profile"], rtol=1e-4)


@each_glm
def test_tests_of_terms_under_the_names_that_r_gives_them(formula, options, r):
    if "0 +" in formula:
        r = {name: r[name][1:] for name in ("terms", "term_statistics", "term_df")}
    result = logit(formula, DATA, **options)
    for term, statistic, df in zip(r["terms"], r["term_statistics"], r["term_df"]):
        close(result.lr_test(term)[:2], [statistic, df], atol=1e-7)


@each_glm
def test_predictions_and_diagnostics(formula, options, r):
    result = logit(formula, DATA, **options)
    rows = DATA.index.repeat(DATA["count"] if options else 1)[:8]
    close(result.predict(DATA.loc[rows], level=0.95), r["predictions"])
    close(result.leverage[rows], r["leverage"])
    for kind, residuals in r["residuals"].items():
        close(result.residuals(kind)[rows], residuals)


@pytest.mark.parametrize(
    ("formula", "data", "options", "r"),
    [
        *((formula, DATA, {}, r) for formula, r in R["firth"].items()),
        ("y ~ x + age + flag", DATA[:14], {}, R["small_firth"]),
        ("y ~ x + rare", DATA, {"weights": "count"}, R["weighted_firth"]),
    ],
    ids=["separated", "offset", "small", "weighted"],
)
def test_firth(formula, data, options, r):
    result = logit(formula, data, firth=True, **options)
    for name in ("coef", "std_err", "p_value", "penalized_log_likelihood"):
        close(getattr(result, name), r[name])
    close(result.conf_int(), r["profile"], rtol=1e-5)
    close(result.lr_test().statistic, r["statistic"])


def test_multinomial():
    result, r = logit("choice ~ x + flag + group", DATA), R["multinom"]
    for name in ("coef", "std_err", "deviance", "aic"):
        close(getattr(result, name), r[name], rtol=1e-5, atol=1e-6)
    close(result.predict(DATA[:8]), r["predictions"], rtol=1e-5)
    assert result.coef.index[0] == ("car", "Intercept")


def test_later_columns_are_the_aliased_ones():
    with pytest.warns(UserWarning, match="Aliased"):
        result = logit("y ~ x + flag + I(x - 2 * flag) + age + I(0 * x + 3)", DATA)
    close(result.coef, R["aliased"])
    assert result.aliased == ["I(x - 2 * flag)", "I(0 * x + 3)"]
    assert result.std_err.isna().tolist() == result.coef.isna().tolist()
