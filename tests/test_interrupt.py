"""Ctrl-C is heard inside compiled code, frees the fit, and changes nothing.

How soon it is heard is measured by benchmarks/responsiveness.py.
"""

import _thread
import pickle
import signal
import sys
import threading
import traceback
import weakref
from contextlib import contextmanager
from functools import partial

import c_api
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from optimality import make_data
from routes import by_c, by_descent, by_estimator, by_path, run_script

from logreg_c import LogisticRegression, LogisticRegressionCV

# The Python functions that call the solvers.
CALLERS = ("solve", "gradient_descent", "call")


def slow_data():
    """Any fit of this takes seconds, which no test waits for."""
    random = np.random.RandomState(0)
    X = random.standard_normal((6000, 300)).cumsum(axis=1)
    return X, random.randint(40, size=len(X))


@contextmanager
def signalled(handler):
    """Press Ctrl-C every few milliseconds."""
    done = threading.Event()

    def press():
        while not done.wait(0.002):
            _thread.interrupt_main()

    earlier, presser = signal.signal(signal.SIGINT, handler), threading.Thread(target=press)
    presser.start()
    try:
        yield
    finally:
        done.set()
        presser.join()
        signal.signal(signal.SIGINT, earlier)


def ctrl_c_in_a_solver(error=KeyboardInterrupt):
    """Raises once, when a signal is heard twice in one call: so not before that call began."""
    heard = []

    def handler(_, frame):
        if frame.f_code.co_name in CALLERS and "raised" not in heard:
            place = id(frame), frame.f_lasti
            heard.append("raised" if heard[-1:] == [place] else place)
            if heard[-1] == "raised":
                raise error

    return signalled(handler)


@pytest.mark.parametrize(
    "route",
    [
        *(partial(by_estimator, solver=solver) for solver in c_api.SOLVERS),
        partial(by_estimator, l1_ratio=1),
        partial(by_estimator, lower_bounds=0),
        lambda X, y: by_estimator(sp.csr_array(X), y, l1_ratio=0.5),
        partial(by_path, Cs=[0.1, 1]),
        lambda X, y: LogisticRegressionCV(Cs=[1]).fit(X, y),
        partial(by_descent, n_iter=10**6),
    ],
)
def test_ctrl_c_stops_the_solver_and_frees_the_fit(route):
    X, y = slow_data()
    with ctrl_c_in_a_solver(), pytest.raises(KeyboardInterrupt) as caught:
        route(X, y)
    # An exception raised only after the solver had returned would not pass through its source.
    assert any(frame.filename.endswith(".pyx") for frame in traceback.extract_tb(caught.tb))
    held = weakref.ref(X)
    del X, caught
    assert held() is None


@pytest.mark.parametrize(
    "model", [LogisticRegression(warm_start=True), LogisticRegressionCV(Cs=[1])]
)
def test_the_estimator_is_left_as_it_was_and_still_works(model):
    small = make_data()
    before, expected = pickle.dumps(model.fit(*small)), by_estimator(*small)
    with ctrl_c_in_a_solver(), pytest.raises(KeyboardInterrupt):
        model.fit(*slow_data())
    assert pickle.dumps(model) == before
    assert_array_equal(by_estimator(*small), expected)


def solver_threads():
    return sum(frame.f_code.co_name in CALLERS for frame in sys._current_frames().values())


def test_ctrl_c_stops_the_workers_of_a_search_and_frees_it():
    X, y = slow_data()
    scored = []

    def scorer(model, X, y):
        scored.append(model)
        return 0.0

    def handler(_, frame):
        # Not in a finalizer or a callback of the collector, where the exception would be lost.
        if frame.f_code.co_name in ("map", "__exit__") and solver_threads() == 2:
            signal.signal(signal.SIGINT, lambda *_: None)
            raise KeyboardInterrupt

    search = LogisticRegressionCV(Cs=[1], l1_ratios=[1], n_jobs=2, scoring=scorer, max_iter=20)
    with signalled(handler), pytest.raises(KeyboardInterrupt):
        search.fit(X, y)
    assert (solver_threads(), scored, hasattr(search, "coef_")) == (0, [], False)
    freed = threading.Event()
    weakref.finalize(X, freed.set)
    del X
    assert freed.wait(30)  # An idle worker may take a moment to end.


def test_ctrl_c_at_any_moment_of_a_threaded_search_is_raised_and_never_deadlocks():
    """Python hears a signal as a function begins and after a C call, where a profiler runs too."""
    script = """
import faulthandler, itertools, sys
from optimality import make_data
from routes import by_threaded_cv

def press_at(moment):
    moments, searching = itertools.count(), False

    def profile(frame, event, _):
        nonlocal searching
        if frame.f_code.co_qualname == "Search.run" and event in ("call", "return"):
            searching = event == "call"
        # threadpoolctl's survey takes thousands of calls, all before the first thread starts.
        if searching and event in ("call", "c_return") and not in_threadpoolctl(frame):
            if next(moments) == moment:
                pressed.append(moment)
                raise KeyboardInterrupt

    sys.setprofile(profile)

def in_threadpoolctl(frame):
    return frame and ("threadpoolctl" in frame.f_code.co_filename or in_threadpoolctl(frame.f_back))

data, pressed = make_data(), []
expected = by_threaded_cv(*data)
for moment in itertools.count():
    faulthandler.dump_traceback_later(60, exit=True)
    press_at(moment)
    try:
        result = by_threaded_cv(*data)
        break
    except KeyboardInterrupt:
        pass
print(moment > 20, moment not in pressed, (result == expected).all())
"""
    assert run_script(script) == ["True"] * 3


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (KeyboardInterrupt, "INTERRUPTED", "interrupted by Ctrl-C"),
        (SystemExit(3), "UNEXPECTED", "SystemExit(3)"),
        (TimeoutError("é" * 999), "UNEXPECTED", ("TimeoutError('" + r"\xe9" * 999)[:495]),
    ],
    ids=["Ctrl-C", "exit", "long message"],
)
def test_c_gets_a_status_and_keeps_its_model(error, status, message):
    with ctrl_c_in_a_solver(error):
        result = c_api.fit(*slow_data())
    assert (result.status, result.message) == (status, message)
    assert np.isnan(result.coef).all()


@pytest.mark.parametrize("route", [by_estimator, by_c])
def test_a_handler_that_returns_changes_nothing(route):
    X, y = slow_data()
    X, y, heard = X[:, :30], y % 20, []
    expected = route(X, y)

    def handler(_, frame):
        if frame.f_code.co_name in CALLERS and not heard:
            heard.append(True)
            by_estimator(*make_data())

    with signalled(handler):
        while not heard:
            assert_array_equal(route(X, y), expected)
