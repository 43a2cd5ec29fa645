"""Sparse X that is mostly empty columns, as hashed text is, gives the model of the others."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from optimality import make_data

from logreg_c import LogisticRegression, regularization_path
from logreg_c.exceptions import SeparationWarning

pytestmark = pytest.mark.filterwarnings("error")

WIDTH = 5000
PLACES = [3, 700, 701, 4000, 4998]


def spread(X):
    wide = np.zeros((len(X), WIDTH))
    wide[:, PLACES] = X
    return sp.csr_array(wide)


def assert_same_model(wide, narrow):
    assert_allclose(wide[..., PLACES], narrow, atol=1e-6)
    assert_array_equal(np.delete(wide, PLACES, axis=-1), 0)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "options", [{}, {"l1_ratio": 1}, {"C": np.inf}, {"standardize": True}], ids=str
)
@pytest.mark.parametrize("case", ["plain", "factors", "a class without weight"])
def test_fit(case, options, n_classes):
    X, y = make_data(n_classes)
    factors = np.linspace(0.5, 30, WIDTH) if case == "factors" else np.ones(WIDTH)
    weight = (y != 3) * 1.0 if case == "a class without weight" else None
    wide = LogisticRegression(penalty_factor=factors, **options).fit(spread(X), y, weight)
    narrow = LogisticRegression(penalty_factor=factors[PLACES], **options).fit(X, y, weight)
    assert_allclose(wide.predict_proba(spread(X)), narrow.predict_proba(X), atol=1e-6)
    if not options.get("l1_ratio"):  # With an even number of classes, lasso's are not unique.
        assert_same_model(wide.coef_, narrow.coef_)


def test_bounds_hold_for_empty_columns():
    X, y = make_data()
    model = LogisticRegression(lower_bounds=0.25).fit(spread(X), y)
    assert_array_equal(np.delete(model.coef_, PLACES), 0.25)


def test_a_warm_start_is_used_and_its_stale_coefficients_are_dropped():
    X, y = make_data(3)
    model = LogisticRegression(warm_start=True).fit(spread(X), y)
    expected, loss = model.coef_[:, PLACES], model.loss_curve_[-1]
    model.coef_[:, 0] = 5
    assert_same_model(model.fit(spread(X), y).coef_, expected)
    assert model.loss_curve_[0] == pytest.approx(loss)


def test_path():
    X, y = make_data()
    wide, narrow = (regularization_path(data, y, Cs=8, tol=1e-9) for data in (spread(X), X))
    assert_allclose(wide.Cs, narrow.Cs)
    assert_same_model(wide.coefs, narrow.coefs)


def test_messages_give_the_users_column():
    X, y = make_data()
    X[:, 3] = (y == 1) & (np.arange(len(y)) < 20)
    with pytest.warns(SeparationWarning, match="column 4000"):
        LogisticRegression(C=np.inf).fit(spread(X), y)
    X[:, 3] = X[:, 0] * 1e-200
    with pytest.raises(ValueError, match="column 4000"):
        LogisticRegression(C=np.inf).fit(spread(X), y)
    X[5, 3] = np.nan
    with pytest.raises(ValueError, match="row 5, column 4000"):
        LogisticRegression().fit(spread(X), y)
