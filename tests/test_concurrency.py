"""Fits beside threads, processes and other libraries."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from joblib import Parallel, delayed
from numpy.testing import assert_allclose, assert_array_equal
from routes import ROUTES, by_estimator, every_route, only_linux, run_script, threaded_data
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_info, threadpool_limits

from logreg_c import LogisticRegression
from logreg_c._core import kernels
from logreg_c._core.threads import has_openmp

X, y = threaded_data()
with_openmp = pytest.mark.skipif(not has_openmp(), reason="built without OpenMP")


@only_linux
def test_a_child_forked_after_a_fit_gets_the_same_bits():
    script = """
import concurrent.futures, multiprocessing, threading
import sklearn  # First, since it changes how LLVM's OpenMP treats a fork.
from routes import ROUTES, threaded_data

def fit_all():
    return [route(*threaded_data()).tobytes() for route in ROUTES]

def fork_and_compare():
    expected = fit_all()
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        print(pool.submit(fit_all).result() == expected == fit_all())

fork_and_compare()
thread = threading.Thread(target=fork_and_compare)
thread.start()
thread.join()
"""
    assert run_script(script, OMP_NUM_THREADS="2") == ["True", "True"]


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_under_joblib(backend):
    with threadpool_limits(2):
        expected = LogisticRegression().fit(X, y).predict_proba(X)
    # X is large enough to reach the workers as a read-only memory map.
    jobs = (delayed(LogisticRegression().fit)(X, y) for _ in range(2))
    for model in Parallel(2, backend=backend, timeout=120)(jobs):
        assert_allclose(model.predict_proba(X), expected, atol=2e-3)


def test_beside_another_librarys_openmp():
    def cluster():
        return KMeans(8, n_init=1, max_iter=5, random_state=0).fit(X).inertia_

    expected, inertia = by_estimator(X, y), cluster()
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(cluster)
        assert_array_equal(by_estimator(X, y), expected)
        assert other.result() == pytest.approx(inertia)


COUNT_THREADS = """
import contextlib, os, numpy, threadpoolctl
{before_import}
import logreg_c
X = numpy.random.default_rng(0).random((50_000, 20))
before, limit = len(os.listdir("/proc/self/task")), contextlib.nullcontext()
{after_import}
with limit:
    logreg_c.gradient(X, X[:, 0], X[0])
print(len(os.listdir("/proc/self/task")) - before + 1)
"""
PIN = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"


@only_linux
@with_openmp
@pytest.mark.parametrize(
    ("before_import", "after_import", "expected"),
    [
        ("os.environ['OMP_NUM_THREADS'] = '1'", "", 1),
        ("os.environ['OMP_NUM_THREADS'] = '3'", "", 3),
        ("", "limit = threadpoolctl.threadpool_limits(1, 'openmp')", 1),
        ("", "limit = threadpoolctl.threadpool_limits(3, 'openmp')", 3),
        (PIN, "", 1),
        ("", PIN, 1),
    ],
)
def test_limits_on_threads_are_obeyed(before_import, after_import, expected):
    script = COUNT_THREADS.format(before_import=before_import, after_import=after_import)
    assert run_script(script) == [str(expected)]


@every_route
def test_the_callers_settings_are_as_they_were(route):
    def settings():
        affinity = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        return threadpool_info(), dict(os.environ), affinity, np.geterr()

    route(X[:100], y[:100])  # Loads its libraries.
    with threadpool_limits(2):
        before = settings()
        route(X, y)
        with pytest.raises(ValueError, match="NaN"):
            route(X * np.nan, y)
        assert settings() == before


def test_fits_from_several_threads_at_once_repeat_to_the_bit():
    many = threaded_data(n_classes=3)
    inputs = [(X, y), (sp.csr_array(X[:3000]), y[:3000]), (many[0][:3000], many[1][:3000])]
    jobs = [(route, *data) for route in ROUTES for data in inputs]

    def run(job):
        return job[0](*job[1:]).tobytes()

    with ThreadPoolExecutor(1) as alone, ThreadPoolExecutor(6) as together:
        assert list(together.map(run, jobs * 2)) == list(alone.map(run, jobs)) * 2


def test_one_model_predicts_on_several_threads():
    model = LogisticRegression().fit(X, y)
    parts = np.array_split(X, 50)
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(model.predict_proba, parts))
    assert_array_equal(np.vstack(together), np.vstack([*map(model.predict_proba, parts)]))


@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, sp.csr_array])
@pytest.mark.parametrize(("n_classes", "l1_ratio"), [(2, 0), (2, 1), (3, 0), (3, 1)])
def test_other_thread_counts_and_instruction_sets_keep_the_promise(store, n_classes, l1_ratio):
    X, y = threaded_data(n_classes)
    X, fits, widest = store(X), [], kernels.instruction_set()

    def fit(n_threads):
        with threadpool_limits(n_threads):
            return LogisticRegression(C=0.01, l1_ratio=l1_ratio).fit(X, y)

    for n_threads in (1, 2, 5):
        fits.append(fit(n_threads))
        assert_array_equal(fit(n_threads).coef_, fits[-1].coef_)
    try:
        for name in kernels.instruction_sets():
            kernels.use_instruction_set(name)
            fits.append(fit(1))
    finally:
        kernels.use_instruction_set(widest)
    for model in fits:
        assert_allclose(model.loss_curve_[-1], fits[0].loss_curve_[-1], rtol=1e-6)
        assert_allclose(model.predict_proba(X), fits[0].predict_proba(X), atol=2e-3)


@only_linux
@with_openmp
def test_threads_that_are_starved_of_cores_give_the_same_bits():
    """Such a team is rested, and one thread then runs every part."""
    script = """
import os, threading
from routes import by_estimator, threaded_data

expected = by_estimator(*threaded_data()).tobytes()
others = {int(task) for task in os.listdir("/proc/self/task")} - {threading.get_native_id()}
core = {min(os.sched_getaffinity(0))}
for task in others:
    os.sched_setaffinity(task, core)
busy = True

def hog():
    import hashlib
    os.sched_setaffinity(0, core)
    while busy:
        hashlib.sha256(bytes(1 << 20))

thread = threading.Thread(target=hog)
thread.start()
print(all(by_estimator(*threaded_data()).tobytes() == expected for _ in range(3)))
busy = False
"""
    assert run_script(script, OMP_NUM_THREADS="2") == ["True"]
