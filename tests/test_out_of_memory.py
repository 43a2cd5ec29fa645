"""Memmaps and Dask collections give the fit that the same data gives in memory."""

import gc
import os
import signal
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from optimality import make_data, violation

from logreg_c import (
    LogisticRegression,
    LogisticRegressionCV,
    SeparationWarning,
    regularization_path,
)
from logreg_c._dask import blocks, rows

X, y = make_data(2, 600)
UNEVEN = (0, 250, 1, 0, 349, 0)


def cut(values, chunks=UNEVEN):
    return da.from_array(values, chunks=(chunks, *values.shape[1:]))


def assert_same_fit(model, expected):
    assert_array_equal(model.classes_, expected.classes_)
    assert_allclose(model.coef_, expected.coef_, atol=1e-6)
    assert_allclose(model.intercept_, expected.intercept_, atol=1e-6)


def fit(*data, offset=None, **options):
    return LogisticRegression(tol=1e-8, **options).fit(*data, offset=offset)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_a_memmap_is_fitted_and_scored_in_place(dtype, order, tmp_path):
    X, y = make_data(2, 20_000, 60)
    np.save(tmp_path / "X.npy", X.astype(dtype, order=order))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    model = fit(mapped, y)
    model.predict_proba(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 4
    assert_same_fit(model, fit(X.astype(dtype), y))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": np.inf, "fit_intercept": False},
        {"C": 0.05, "l1_ratio": 0.9},
        {"class_weight": "balanced", "standardize": True, "C": 0.01},
        {"lower_bounds": -0.1, "class_weight": {1: 3}, "solver": "newton-cholesky"},
    ],
    ids=str,
)
def test_every_kind_of_model(n_classes, sparse, options):
    X, y = make_data(n_classes, 600)
    X[:, 1] += 100 * options.get("fit_intercept", True)
    weight = np.arange(600) % 3
    offset = X[::-1, 0] if n_classes == 2 else X[::-1, [0, 2, 3, 4]]
    lazy = cut(X).map_blocks(sp.csc_matrix) if sparse else cut(X)
    model = fit(lazy, cut(y, 170), cut(weight, 600), offset=cut(offset, 77), **options)
    expected = fit(X, y, weight, offset=offset, **options)
    assert_allclose(
        model.predict_proba(X, offset=offset), expected.predict_proba(X, offset=offset), atol=1e-6
    )


LAYOUTS = {
    "split by column": lambda: (da.from_array(X, (130, 2)), cut(y)),
    "sparse, split": lambda: (da.from_array(X, (130, 2)).map_blocks(sp.csr_array), cut(y)),
    "y in memory": lambda: (cut(X), y.tolist()),
    "unknown sizes": lambda: (cut(X, 90)[cut(y, 90) >= 0], cut(y, 200)[cut(y, 200) >= 0]),
    "one class a chunk": lambda: (cut(X[np.argsort(y)], 100), cut(np.sort(y), 100)),
    "many blocks": lambda: (cut(X, 8), cut(y, 8)),
    "objects": lambda: (cut(X.astype(object)), cut(y.astype(float))),
    "frame": lambda: (dd.from_pandas(pd.DataFrame(X), 4), dd.from_pandas(pd.Series(y), 3)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_chunks_do_not_matter(layout):
    lazy_X, lazy_y = LAYOUTS[layout]()
    model, expected = fit(lazy_X, lazy_y), fit(X, y)
    assert_same_fit(model, expected)
    assert model.score(lazy_X, lazy_y) == pytest.approx(expected.score(X, y))
    assert_allclose(
        np.sort(model.decision_function(lazy_X).compute()), np.sort(model.decision_function(X))
    )


def test_a_frame_keeps_its_names_and_its_labels():
    frame = pd.DataFrame(X, columns=list("abcde")).assign(e=X[:, 4] > 0, w=np.arange(600) % 3)
    frame["label"], frame["row"] = np.where(y, "yes", "no"), np.arange(600)
    lazy = dd.from_pandas(frame, 6)
    lazy, frame = lazy[lazy["row"] >= 150].shuffle("w"), frame[150:]
    options, columns = {"penalty_factor": {"b": 50}}, list("abcde")
    model = fit(lazy[columns], lazy["label"], lazy["w"], **options)
    assert_same_fit(model, fit(frame[columns], frame["label"], frame["w"], **options))
    assert model.score(lazy[columns], lazy["label"]) == pytest.approx(
        model.score(frame[columns], frame["label"])
    )
    assert model.feature_names_in_.tolist() == columns
    assert sorted(model.predict(lazy[columns]).compute()) == sorted(model.predict(frame[columns]))
    with pytest.raises(ValueError, match="same order"):
        model.predict(lazy[columns[::-1]])


def test_parquet_files_whose_reads_dask_merges(tmp_path):
    frame = pd.DataFrame(X, columns=list("abcde")).assign(label=pd.Categorical(y + 5))
    dd.from_pandas(frame, 7).to_parquet(tmp_path)
    lazy, columns = dd.read_parquet(tmp_path), list("abcd")
    model, expected = fit(lazy[columns], lazy["label"]), fit(frame[columns], y + 5)
    assert_same_fit(model, expected)
    assert_array_equal(model.predict(lazy[columns]).compute(), expected.predict(frame[columns]))
    assert model.score(lazy[columns], lazy["label"]) == pytest.approx(
        expected.score(frame[columns], y + 5)
    )


def test_a_class_without_weight_is_left_out():
    X, y = make_data(3, 600)
    assert_same_fit(fit(cut(X), cut(y), cut(y != 1)), fit(X, y, y != 1))


def test_separation_is_reported():
    with pytest.warns(SeparationWarning):
        fit(cut(X), cut(X[:, 0] > 0), C=np.inf)


def test_a_path():
    path = regularization_path(cut(X), cut(y), Cs=4, tol=1e-8)
    assert path.n_nonzero[0] == 0 < path.n_nonzero[1]
    assert_allclose(path.coefs, regularization_path(X, y, Cs=path.Cs, tol=1e-8).coefs, atol=1e-5)


def test_an_array_too_large_to_keep_is_read_in_each_round(monkeypatch):
    reads = []
    lazy = cut(X, 600).map_blocks(lambda block: reads.append(1) or block, meta=X[:0])
    expected = fit(lazy, y)
    assert len(reads) == 1
    monkeypatch.setattr(blocks, "_MOST_BYTES_KEPT", 100)
    assert_same_fit(fit(lazy, y), expected)
    assert len(reads) > 5


@pytest.mark.parametrize("largest_sample", [2**24, 100])
def test_tall_data_keeps_the_promise_in_few_rounds(monkeypatch, largest_sample):
    X, y = make_data(2, 100_000, 20)
    fetched, rounds = [], []
    monkeypatch.setattr(rows, "_LARGEST_SAMPLE", largest_sample)
    stack = rows._stack
    monkeypatch.setattr(rows, "_stack", lambda m: fetched.append(sum(map(len, m))) or stack(m))
    with dask.callbacks.Callback(start=rounds.append):
        model = LogisticRegression().fit(cut(X, 4000), cut(y, 4000))
    assert np.abs(model.predict_proba(X) - fit(X, y).predict_proba(X)).max() < 1e-3
    assert len(rounds) <= 20
    assert len(fetched) <= 2 and sum(fetched) < len(y) / 20


def spoilt(values, value):
    values = values.astype(float)
    values.reshape(600, -1)[[400, 500], -1] = value
    return values


@pytest.mark.parametrize(
    "data",
    [
        (spoilt(X, np.nan), y),
        (spoilt(X, np.inf), y),
        (spoilt(X, 1e200), y),
        (X, spoilt(y, np.nan)),
        (X, spoilt(y, 0.5)),
        (X, y, spoilt(y, -1)),
        (X, y, 0 * y),
        (X, 0 * y),
        (X, y[:599]),
        (X, y, y[:599]),
        (X[:, 0], y),
        (X[:0], y[:0]),
        (X.astype(str), y),
    ],
)
def test_bad_input_gets_the_message_that_it_gets_in_memory(data):
    with pytest.raises(ValueError) as expected:
        fit(*data)
    with pytest.raises(ValueError) as found:
        fit(*(cut(values, 170) for values in data))
    assert str(found.value) == str(expected.value)


def test_what_would_gather_the_rows_is_refused():
    with pytest.raises(ValueError, match="cannot use Dask"):
        fit(cut(X), y, solver="sgd")
    with pytest.raises(TypeError, match="Dask collection"):
        LogisticRegressionCV().fit(cut(X), y)
    with pytest.raises(TypeError, match="Dask collection"):
        LogisticRegression().partial_fit(cut(X), y, [0, 1])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "method", ["predict", "predict_proba", "predict_log_proba", "decision_function"]
)
def test_predictions_are_lazy_and_outlive_a_new_fit(n_classes, method):
    X, y = make_data(n_classes, 600)
    offset = X[::-1, 0] if n_classes == 2 else X[::-1, :3]
    model = fit(X, y + 10, offset=offset)
    expected = getattr(model, method)(X, offset=offset)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("something was computed")):
        lazy = getattr(model, method)(cut(X), offset=cut(offset, 77))
    model.coef_ *= 2
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_allclose(lazy.compute(), expected)


def test_a_prediction_names_the_row_at_fault():
    with pytest.raises(ValueError, match="NaN at row 400, column 4"):
        fit(X, y).predict(cut(spoilt(X, np.nan))).compute()


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def on_cluster(client):
    with client.as_current(), dask.config.set(scheduler="distributed"):
        yield client


@pytest.mark.parametrize("sparse", [False, True])
def test_a_cluster_reaches_the_optimum(on_cluster, sparse):
    X, y = make_data(3, 600)
    lazy = cut(X).map_blocks(sp.csr_array) if sparse else dd.from_pandas(pd.DataFrame(X), 3)
    model = fit(lazy, cut(y, 250), l1_ratio=0.5)
    assert violation(X, y, model.coef_, model.intercept_, 1, 0.5) < 1e-5
    assert_array_equal(model.predict(lazy).compute(), model.predict(X))


@pytest.mark.parametrize("lazy", [cut(X + 1), dd.from_array(X + 2, 200)], ids=["array", "frame"])
def test_a_prediction_keeps_its_persisted_input_alive(on_cluster, lazy):
    model = fit(X, y)
    scores = model.decision_function(lazy.persist())
    gc.collect()
    on_cluster.submit(int).result()  # By now, anything released has been forgotten.
    assert_allclose(scores.compute(), model.decision_function(np.asarray(lazy)))


def test_a_cluster_names_a_nan(on_cluster):
    frame = dd.from_pandas(pd.DataFrame(spoilt(X, np.nan), columns=list("abcde")), 4)
    with pytest.raises(ValueError, match="NaN at row 400, column 4.*Column 4 is 'e'"):
        fit(frame, y)


def test_a_worker_killed_in_mid_fit_does_not_change_the_answer(on_cluster, monkeypatch):
    lazy_X, lazy_y = cut(X, 50), cut(y, 50)
    expected = fit(lazy_X, lazy_y)
    sum_blocks, sweeps, killed = rows.DaskRows.sum_blocks, [], []

    def sum_with_a_death(self, task):
        sweeps.append(task)
        if len(sweeps) == 4:
            held = on_cluster.has_what()
            killed.append(on_cluster.run(os.getpid)[max(held, key=lambda w: len(held[w]))])
            os.kill(killed[0], getattr(signal, "SIGKILL", signal.SIGTERM))
        return sum_blocks(self, task)

    monkeypatch.setattr(rows.DaskRows, "sum_blocks", sum_with_a_death)
    model = fit(lazy_X, lazy_y)
    on_cluster.wait_for_workers(2, timeout=30)  # A cluster can hang if closed in mid-restart.
    assert killed and killed[0] not in on_cluster.run(os.getpid).values()
    assert_array_equal(model.coef_, expected.coef_)
