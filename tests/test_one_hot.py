"""Sparse categories, whose columns sum to one in every row; and columns that only nearly do."""

import numpy as np
import pytest
import scipy.sparse as sp
from optimality import violation
from reference import assert_promise
from test_curvature_models import labels_for, steps_to_keep_the_promise

from logreg_c import LogisticRegression

pytestmark = pytest.mark.filterwarnings("error")


def categories(n_rows, n_levels, n_classes=2):
    rng = np.random.default_rng(0)
    sizes = np.array(n_levels)
    columns = (sizes * rng.random((n_rows, len(sizes))) ** 2).astype(int) + sizes.cumsum() - sizes
    X = sp.csr_array(
        (np.ones(columns.size), columns.ravel(), len(sizes) * np.arange(n_rows + 1)),
        shape=(n_rows, sizes.sum()),
    )
    return X, labels_for(rng, X, n_classes, 1)


LEVELS = [900, 3, 500, 40, 301, 200]


@pytest.mark.parametrize("case", ["plain", "float32", "beside numbers", "unused levels"])
@pytest.mark.parametrize(
    ("n_classes", "l1_ratio", "most"), [(2, 0, 20), (2, 0.5, 35), (2, 1, 40), (4, 0, 25)]
)
def test_a_weak_penalty_does_not_crawl_along_a_category(n_classes, l1_ratio, most, case):
    X, y = categories(40_000, LEVELS, n_classes)
    weight = None
    if case == "float32":
        X = X.astype(np.float32)
    if case == "beside numbers":
        numbers = sp.csr_array(np.random.default_rng(1).standard_normal((40_000, 1)))
        X = sp.hstack([numbers, X[:, :903], numbers > 0, X[:, 903:]], format="csr")
    if case == "unused levels":
        weight = 1 - X[:, 700:900].sum(axis=1)
    assert steps_to_keep_the_promise(X, y, weight, C=30, l1_ratio=l1_ratio) < most


@pytest.mark.parametrize("flaw", ["a two", "a gap", "a repeat", "a level in the wrong row"])
def test_one_late_row_that_breaks_a_category_is_noticed(flaw):
    X, y = categories(20_000, LEVELS)
    first = X.indptr[-2]
    if flaw == "a level in the wrong row":  # every column keeps its sum
        X.indptr[-2] += 1
    elif flaw == "a repeat":
        X.indices[first + 1] = X.indices[first]
    else:
        X.data[first] = 2 if flaw == "a two" else 0
    steps_to_keep_the_promise(X, y, C=10, l1_ratio=0.5)


@pytest.mark.parametrize("C", [1, 10, 100])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("category", [1, 3, 5])
def test_the_only_row_of_a_dropped_level_gets_its_probability(category, n_classes, C):
    X, y = categories(40_000, [2500, *LEVELS[1:]], n_classes)
    X.data[category] = 0
    steps_to_keep_the_promise(X, y, C=C)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize(
    "options",
    [
        {"fit_intercept": False},
        {"solver": "liblinear"},
        {"lower_bounds": -0.5},
        {"penalty_factor": 0.1 + np.arange(554) % 7},
    ],
    ids=lambda options: next(iter(options)),
)
def test_options_that_change_what_a_shift_costs(options, l1_ratio):
    X, y = categories(1500, [300, 4, 250])
    assert_promise(LogisticRegression(C=10, l1_ratio=l1_ratio, **options).fit(X, y), X, y)


def test_many_classes_under_a_weak_lasso():
    X, y = categories(20_000, [40, 3, 25, 10], 6)
    model = LogisticRegression(C=1000, l1_ratio=1, tol=1e-8).fit(X, y)
    assert violation(X, y, model.coef_, model.intercept_, 1000, 1) < 1e-5


def test_a_small_fit_settles_for_the_promise_if_polishing_is_slow():
    X, y = categories(800, [1000, 3000, 5000, 7000, 9000, 11_000, 13_000, 15_000])
    assert steps_to_keep_the_promise(X, y, C=200, l1_ratio=1) < 1500
