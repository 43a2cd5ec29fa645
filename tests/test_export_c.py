"""The exported header, compiled strictly and run, against the Python model."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.exceptions import NotFittedError

from logreg_c import LogisticRegression, LogisticRegressionCV

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-Wshadow", "-Wcast-qual", "-O2"]
LANGUAGES = {"c": ["cc", "-x", "c", "-std=c99"], "c++": ["c++", "-x", "c++", "-std=c++11"]}

# Prints the names in hex, then reads rows (features, then one offset a class) and scores them.
PROGRAM = r"""
#include "m.h"
#include "m.h"
#include <stdio.h>

static void print_names(const char *const *names, int count)
{
    for (int i = 0; i < count; i++) {
        for (const char *c = names[i]; *c; c++)
            printf("%02x", (unsigned)(unsigned char)*c);
        putchar(i + 1 < count ? ',' : '\n');
    }
}

int main(void)
{
    double x[m_N_FEATURES + m_N_CLASSES], out[m_N_CLASSES];
    print_names(m_feature_names, m_N_FEATURES);
    print_names(m_class_names, m_N_CLASSES);
    for (;;) {
        for (int j = 0; j < m_N_FEATURES + m_N_CLASSES; j++)
            if (scanf("%lf", &x[j]) != 1)
                return 0;
        m_predict_proba(ARGUMENTS, out);
        printf("%d", m_predict(ARGUMENTS));
        for (int k = 0; k < m_N_CLASSES; k++)
            printf(" %.17g", out[k]);
        putchar('\n');
    }
}
"""


@pytest.fixture(params=LANGUAGES)
def compiler(request):
    command = LANGUAGES[request.param]
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return command + STRICT


@pytest.fixture
def run_header(compiler, tmp_path):
    """Give (feature names, class names, predicted indices, probabilities), as C sees them."""

    def run(model, X, offset=None):
        n_classes = len(model.classes_)
        arguments, offsets = "x", np.zeros((len(X), n_classes))
        if offset is not None:
            arguments = "x, x[m_N_FEATURES]" if n_classes == 2 else "x, x + m_N_FEATURES"
            offsets += offset.reshape(len(X), -1)
        (tmp_path / "m.h").write_text(model.to_c("m"), encoding="ascii")
        (tmp_path / "main.c").write_text(PROGRAM.replace("ARGUMENTS", arguments))
        subprocess.run([*compiler, "main.c", "-o", "main.exe", "-lm"], cwd=tmp_path, check=True)
        rows = " ".join(map(repr, np.column_stack([X, offsets]).ravel().tolist()))
        lines = subprocess.check_output(tmp_path / "main.exe", input=rows, text=True).splitlines()
        names = [[bytes.fromhex(name).decode() for name in line.split(",")] for line in lines[:2]]
        results = np.array([[float(word) for word in line.split()] for line in lines[2:]])
        return *names, results[:, 0].astype(int), results[:, 1:]

    return run


def assert_matches(run_header, model, X, offset=None):
    *_, indices, probabilities = run_header(model, X, offset)
    expected = model.predict_proba(X, offset=offset)
    np.testing.assert_allclose(probabilities, expected, rtol=0, atol=1e-12)
    np.testing.assert_allclose(probabilities, expected, rtol=1e-9, atol=1e-300)
    np.testing.assert_array_equal(model.classes_[indices], model.predict(X, offset=offset))


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize(("l1_ratio", "with_offset"), [(0.0, False), (0.0, True), (1.0, False)])
def test_matches_python(run_header, load, l1_ratio, with_offset):
    X, y = load(return_X_y=True)
    X = np.vstack([X, 100 * X[:5], -100 * X[:5]])  # scores far beyond the range of exp
    shape = (len(X),) if y.max() == 1 else (len(X), 3)
    offset = np.random.default_rng(0).normal(size=shape) if with_offset else None
    model = LogisticRegression(l1_ratio=l1_ratio)
    model.fit(X[: len(y)], y, offset=offset[: len(y)] if with_offset else None)
    assert_matches(run_header, model, X, offset)


def test_cross_validated_model_of_one_feature(run_header):
    X, y = load_wine(return_X_y=True)
    assert_matches(run_header, LogisticRegressionCV(Cs=3, cv=2).fit(X[:, :1], y), X[:, :1])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_model_with_no_coefficient_breaks_ties_as_python_does(run_header, n_classes):
    X, y = np.arange(12.0).reshape(6, 2), np.arange(6) % n_classes
    model = LogisticRegression(l1_ratio=1.0, C=1e-6, fit_intercept=False).fit(X, y)
    assert not model.coef_.any()
    assert_matches(run_header, model, X)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_unusable_rows_give_nan_and_minus_one(run_header, n_classes):
    X, y = load_wine(return_X_y=True)
    model = LogisticRegression().fit(X[:, :2], y % n_classes)
    *_, indices, probabilities = run_header(model, [[np.nan, 1], [1, np.inf], [-np.inf, 1]])
    assert indices.tolist() == [-1, -1, -1]
    assert np.isnan(probabilities).all()


def test_names_stay_text(run_header):
    names = [
        'say "hi"',
        "*/ int broken; /*",
        "two\nlines\r\t",
        "??/",
        "back\\slash\\",
        "größe 温度 🙂",
        "\x011",
        "\u202eflipped",
        "${name} %s {0} $$",
        "",
        "long ü" * 1000,
    ]
    X = np.random.default_rng(0).normal(size=(44, len(names)))
    model = LogisticRegression().fit(pd.DataFrame(X, columns=names), names * 4)
    features, classes, *_ = run_header(model, X)
    assert features == names
    assert classes == sorted(names)


def test_unnamed_features_and_numeric_classes(run_header):
    model = LogisticRegression().fit([[0, 1], [1, 0]], [-1, 7])
    assert run_header(model, [[0, 0]])[:2] == (["x0", "x1"], ["-1", "7"])


def test_unused_headers_compile_alone_and_together(compiler, tmp_path):
    model = LogisticRegression().fit([[0], [1]], [0, 1])
    source = model.to_c("model") + model.to_c("Model") + model.to_c("_2")
    subprocess.run([*compiler, "-c", "-", "-o", tmp_path / "o"], input=source.encode(), check=True)


def test_sparse_model_stores_only_its_nonzeros():
    X = np.random.default_rng(0).normal(size=(50, 2000))
    model = LogisticRegression(l1_ratio=1.0).fit(X, X[:, 1234] > 0)
    header = model.to_c("m")
    assert f"m_coef[{np.count_nonzero(model.coef_)}] =" in header
    assert model.sparsify().to_c("m") == header


@pytest.mark.parametrize("name", ["", "2fast", "my-model", "a b", "é", "m\n", "int", "a;b", None])
def test_name_must_be_a_c_identifier(name):
    with pytest.raises(ValueError, match="C identifier"):
        LogisticRegression().fit([[0], [1]], [0, 1]).to_c(name)


def test_unusable_models_are_refused():
    model = LogisticRegression()
    with pytest.raises(NotFittedError):
        model.to_c("m")
    model.fit([[0], [1]], [0, 1]).coef_[0, 0] = np.nan
    with pytest.raises(ValueError, match="coef_ must hold finite"):
        model.to_c("m")
