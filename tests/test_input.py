"""Data as users hold it gives the fit of clean data, or an error that names the cause."""

import datetime
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from optimality import make_data
from sklearn.exceptions import DataConversionWarning

from logreg_c import LogisticRegression

pytestmark = pytest.mark.filterwarnings("error")

X, y = make_data(n_features=3)
# Small whole numbers, which every dtype holds exactly; the last column is a flag.
X = np.c_[np.clip(np.round(2 * X[:, :2]), 0, None), X[:, 2] > 0]
NAMES = ["age", "visits", "member"]


def fit(X, y, **options):
    return LogisticRegression(tol=1e-8, **options).fit(X, y)


def frame(*dtypes):
    return pd.DataFrame(X, columns=NAMES).astype(dict(zip(NAMES, dtypes)))


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned():
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


def csr_with(**converters):
    matrix = sp.csr_array(X)
    for part, convert in converters.items():
        setattr(matrix, part, convert(getattr(matrix, part)))
    return matrix


def repeated_entries():
    halves = sp.csr_array(X / 2)
    parts = halves.data.repeat(2), halves.indices.repeat(2), 2 * halves.indptr
    return sp.csr_array(parts, shape=X.shape, dtype=np.float32)


FORMS = {
    "list": X.tolist,
    **{str(t): lambda t=t: X.astype(t) for t in ["f2", "f4", ">f8", "g", "u1", "i4", "i8", "O"]},
    "fortran": lambda: np.asfortranarray(X),
    "strided": lambda: X.repeat(2, axis=1)[:, ::2],
    "reversed": lambda: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": lambda: read_only(X),
    "unaligned": unaligned,
    "unpickled": lambda: pickle.loads(pickle.dumps(X)),
    "masked": lambda: np.ma.array(X),
    "matrix": lambda: X.view(np.matrix),
    "pandas": lambda: frame(),
    "pandas-mixed": lambda: frame("int64", "float32", "bool"),
    "pandas-nullable": lambda: frame("Int64", "Float64", "boolean"),
    "pandas-object": lambda: frame("object", "category", "bool"),
    "pandas-sparse": lambda: frame(*[pd.SparseDtype(t, t(0)) for t in (float, int, bool)]),
    "pandas-fills": lambda: frame(*[pd.SparseDtype(float, fill) for fill in (np.nan, 0, 1)]),
    "pandas-no-zero-fill": lambda: frame(
        pd.SparseDtype(float, np.nan), pd.SparseDtype(int, 2), pd.SparseDtype(bool, True)
    ),
    "polars": lambda: pl.DataFrame(X, NAMES),
    "polars-mixed": lambda: pl.DataFrame(X, NAMES).cast({"age": pl.UInt8, "member": pl.Boolean}),
    **{
        f"{name}_{kind}": lambda name=name, kind=kind: getattr(sp, f"{name}_{kind}")(X)
        for name in ["csr", "csc", "coo", "lil", "dok", "bsr"]
        for kind in ["array", "matrix"]
    },
    "csr-integers": lambda: sp.csr_array(X.astype(int)),
    "csc-integers": lambda: sp.csc_array(X.astype(np.uint8)),
    "csr-mixed-widths": lambda: csr_with(indptr=np.int64),
    "csr-wide": lambda: csr_with(indptr=np.int64, indices=np.int64),
    "csr-strided": lambda: csr_with(data=lambda data: data.repeat(2)[::2]),
    "csr-read-only": lambda: csr_with(data=read_only, indices=read_only, indptr=read_only),
    "csr-repeats": repeated_entries,
}


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_X_gives_the_same_model(form, standardize):
    held, clean = FORMS[form](), fit(X, y, standardize=standardize)
    parts = [getattr(held, part) for part in ("data", "indices") if form.startswith("cs")]
    before = [part.copy() for part in parts]
    model = fit(held, y, standardize=standardize)
    assert model.coef_.dtype == model.intercept_.dtype == np.float64
    assert_allclose(model.coef_, clean.coef_, atol=1e-6)
    assert_allclose(model.predict_proba(held), clean.predict_proba(X), atol=1e-6)
    assert list(getattr(model, "feature_names_in_", [])) == NAMES * form.startswith(("pa", "po"))
    assert all(map(np.array_equal, parts, before, strict=True))


@pytest.mark.parametrize("kind", ["Table", "RecordBatch"])
def test_arrow_columns_keep_their_names(kind):
    table = getattr(pytest.importorskip("pyarrow"), kind).from_pandas(frame())
    model = fit(table, y)
    assert model.feature_names_in_.tolist() == NAMES
    assert_allclose(model.coef_, fit(X, y).coef_, atol=1e-6)
    with pytest.raises(ValueError, match="same order"):
        model.predict(table.select(NAMES[::-1]))


@pytest.mark.parametrize(
    "hold",
    [
        np.asarray,
        np.asfortranarray,
        np.float32,
        pd.DataFrame,
        sp.csr_array,
        lambda X: pickle.loads(pickle.dumps(X)),
    ],
)
def test_floats_are_not_copied(hold):
    wide, labels = make_data(n_rows=4000, n_features=100)
    held = hold(wide)
    model = LogisticRegression().fit(held, labels)
    tracemalloc.start()
    model.predict_proba(held)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < wide.nbytes / 8


WORDS = np.array(["no", "yes"])[y]
LABELS = {
    "list": (y.tolist(), [0, 1]),
    "booleans": (y == 1, [False, True]),
    "floats": (y * 1.0, [0, 1]),
    "signs": (2 * y - 1, [-1, 1]),
    "large": (y * 10**12, [0, 10**12]),
    "strided": (y.repeat(2)[::2], [0, 1]),
    "big-endian": (y.astype(">i4"), [0, 1]),
    "half": (y.astype("f2"), [0, 1]),
    "objects": (y.astype(object), [0, 1]),
    "strings": (WORDS, ["no", "yes"]),
    "string-list": (WORDS.tolist(), ["no", "yes"]),
    "string-objects": (WORDS.astype(object), ["no", "yes"]),
    "series": (pd.Series(y, index=range(len(y), 0, -1)), [0, 1]),
    "series-text": (pd.Series(WORDS), ["no", "yes"]),
    "series-nullable": (pd.Series(y, dtype="Int8"), [0, 1]),
    "series-boolean": (pd.Series(y == 1, dtype="boolean"), [False, True]),
    "categorical": (pd.Categorical(WORDS, ["yes", "unused", "no"]), ["no", "yes"]),
    "series-categorical": (pd.Series(y + 5, dtype="category"), [5, 6]),
    "intervals": (pd.cut(y, [-1, 0, 1]), [pd.Interval(-1, 0), pd.Interval(0, 1)]),
    "polars": (pl.Series(y), [0, 1]),
    "polars-text": (pl.Series(WORDS), ["no", "yes"]),
    "polars-categorical": (pl.Series(WORDS).cast(pl.Categorical), ["no", "yes"]),
    "polars-enum": (pl.Series(WORDS).cast(pl.Enum(["yes", "unused", "no"])), ["no", "yes"]),
}


@pytest.mark.parametrize("form", LABELS)
def test_every_form_of_y_gives_the_same_model(form):
    labels, classes = LABELS[form]
    model, clean = fit(X, labels), fit(X, y)
    assert model.classes_.tolist() == classes
    assert_array_equal(model.coef_, clean.coef_)
    assert_array_equal(model.predict(X), np.take(classes, clean.predict(X)))
    assert model.score(X, labels) == np.mean(clean.predict(X) == y)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, np.float32, "U3"])
def test_predictions_have_the_dtype_of_the_labels(dtype):
    assert fit(X, y.astype(dtype)).predict(X).dtype == dtype


@pytest.mark.parametrize("rare", [-7, 0, 900])
def test_a_class_of_one_row_among_thousands_is_found(rare):
    many, labels = make_data(n_rows=3000, n_features=1)
    labels = 2 * labels - 1
    labels[1] = rare
    model = fit(many, labels)
    assert model.classes_.tolist() == sorted([-1, 1, rare])
    assert_array_equal(model.coef_, fit(many, np.unique(labels, return_inverse=True)[1]).coef_)


@pytest.mark.parametrize("column", [y[:, None], pd.DataFrame({"y": WORDS}), pl.DataFrame({"y": y})])
def test_y_as_one_column(column):
    with pytest.warns(DataConversionWarning):
        assert_array_equal(fit(X, column).coef_, fit(X, y).coef_)


def with_item(values, item, row=7):
    values = list(values)
    values[row] = item
    return values


@pytest.mark.parametrize(
    "labels, message",
    [
        (None, "y is None"),
        ([], "y is empty"),
        (y[1:], "X has 200 rows, but y has 199"),
        (np.zeros(200), "only one class: 0.0"),
        (np.c_[y, y], r"shape \(200, 2\)"),
        (X[:, 0] + 0.5, "continuous"),
        (y + 0j, "Complex"),
        (with_item(y, np.nan), "row 7"),
        (with_item(y, np.inf), "row 7"),
        (with_item(y, None), "row 7"),
        (with_item(WORDS, np.nan), "row 7"),
        (with_item(WORDS, pd.NA), "row 7"),
        (with_item(WORDS.tolist(), 1), "int and str"),
        (np.ma.array(y, mask=np.arange(200) == 7), "row 7"),
        (pd.Series(with_item(WORDS, None)), "row 7"),
        (pd.Series(with_item(y, None), dtype="Int64"), "row 7"),
        (pd.Categorical(with_item(WORDS, None)), "row 7"),
        (pl.Series(with_item(WORDS.tolist(), None)), "row 7"),
    ],
)
def test_bad_labels_name_their_cause(labels, message):
    with pytest.raises(ValueError, match=message):
        fit(X, labels)


def test_identifiers_are_not_taken_for_classes():
    with pytest.raises(ValueError, match="5000 classes in 5000 rows"):
        fit(np.ones((5000, 1)), np.arange(5000))
    with pytest.warns(UserWarning, match="identifiers"):
        fit(X[:30], np.arange(30))


def with_value(value):
    bad = X.copy()
    bad[7, 1] = value
    return bad


DAYS = [datetime.date(2020, 1, 1)] * 200


@pytest.mark.parametrize(
    "bad, message",
    [
        (with_value(np.nan), "NaN.*row 7, column 1"),
        (with_value(-np.inf), "infinit.*row 7, column 1"),
        (sp.csc_array(with_value(np.nan)), "NaN.*row 7, column 1"),
        (np.ma.masked_equal(with_value(-1), -1), "NaN.*row 7, column 1"),
        (pd.DataFrame(with_value(np.nan), columns=NAMES), "row 7.*'visits'"),
        (frame().assign(visits=pd.array(with_item(y, None), "Int64")), "row 7.*'visits'"),
        (frame().assign(visits=pd.array(with_item(y, pd.NA), object)), "row 7.*'visits'"),
        (pd.DataFrame(with_value(np.nan)).convert_dtypes().to_numpy(), "NaN.*row 7, column 1"),
        (pl.DataFrame(with_value(np.nan), NAMES).fill_nan(None), "row 7.*'visits'"),
        (frame().assign(visits=pd.arrays.SparseArray(with_item(y, np.nan))), "row 7.*'visits'"),
        (frame().assign(visits="1"), "'visits' of X holds text"),
        (frame().assign(visits=pd.Categorical(WORDS)), "'visits' of X holds text"),
        (frame().assign(visits=DAYS), "'visits' of X holds dates"),
        (frame().assign(visits=pd.Timestamp(0, tz="UTC")), "'visits' of X holds dates"),
        (frame().assign(visits=pd.Timedelta(1)), "'visits' of X holds dates"),
        (pl.DataFrame(X, NAMES).with_columns(visits=pl.lit("1")), "'visits' .* String"),
        (pl.DataFrame(X, NAMES).with_columns(visits=pl.Series(DAYS)), "'visits' .* Date"),
        (with_item(X.tolist(), [1, "2", 3]), "Column 1 of X holds text"),
        (with_item(X.tolist(), [1, 2]), "rows differ in length"),
        (X.astype("M8[D]"), "X holds dates"),
        (X + 1j, "Complex"),
        (sp.csr_array(X + 1j), "Complex"),
        (X[:, 0], "Reshape your data"),
        (iter(X), "X must be array-like, but is of type iterator"),
        (X[:0], "0 sample"),
        (frame().iloc[:, :0], "0 feature"),
    ],
)
def test_bad_X_names_its_cause_at_fit_and_at_predict(bad, message):
    with pytest.raises(ValueError, match=message):
        fit(bad, y)
    with pytest.raises(ValueError, match=message):
        fit(frame() if hasattr(bad, "columns") else X, y).predict(bad)


def corrupt(format, part, change):
    matrix = sp.coo_array(X).asformat(format)
    setattr(matrix, part, change(getattr(matrix, part).copy()))
    return matrix


CORRUPTIONS = [
    *[
        corrupt(format, part, change)
        for format in ["csr", "csc", "bsr"]
        for part, change in [
            ("indices", lambda indices: indices + 10**6),
            ("indices", lambda indices: indices - 1),
            ("indices", lambda indices: indices[:5]),
            ("indptr", lambda indptr: indptr[:-1]),
            ("indptr", lambda indptr: indptr[::-1]),
            ("indptr", lambda indptr: indptr * 1000),
            ("data", lambda data: data[:5]),
        ]
    ],
    corrupt("coo", "row", lambda row: row + 10**6),
    corrupt("coo", "data", lambda data: data[:5]),
    corrupt("lil", "rows", lambda rows: rows[::-1]),
    corrupt("lil", "rows", np.frompyfunc(lambda row: [j + 10**6 for j in row], 1, 1)),
]


@pytest.mark.parametrize("matrix", CORRUPTIONS, ids=lambda matrix: matrix.format)
def test_a_corrupt_sparse_matrix_is_refused(matrix):
    for call in (lambda X: fit(X, y), lambda X: fit(X, y, standardize=True), fit(X, y).predict):
        with pytest.raises(ValueError, match="(?i)corrupt|sparse"):
            call(matrix)


@pytest.mark.parametrize(
    "columns, message",
    [
        (["age", "member", "visits"], "same order"),
        (["age", "trips", "member"], "unseen at fit time:\n- trips\n.*missing:\n- visits"),
    ],
)
def test_other_columns_at_predict_time_are_named(columns, message):
    with pytest.raises(ValueError, match=message):
        fit(frame(), y).predict(pl.DataFrame(X, columns))


def test_names_on_one_side_only_give_a_warning_and_a_refit_forgets_them():
    model = fit(frame(), y)
    with pytest.warns(UserWarning, match="was fitted with feature names"):
        model.predict(X)
    with pytest.warns(UserWarning, match="was fitted without feature names"):
        model.fit(X, y).predict(frame())
