"""Fit persisted Dask arrays on two local workers, beside the fit in memory and dask-ml.

Targets: within 2x of our own fit in memory on 10M x 50, and 5x as fast as dask-ml to the same
objective. No intercept is fitted, since dask-ml would penalise it. Needs about 10 GB of memory.
"""

import argparse
import pickle
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait

from logreg_c import LogisticRegression
from logreg_c._dask import rows

GAP = 1e-6


def generate(n_rows: int, n_features: int, n_blocks: int) -> tuple[da.Array, da.Array]:
    random, length = da.random.default_rng(0), -(-n_rows // n_blocks)
    X = random.standard_normal((n_rows, n_features), chunks=(length, -1))
    slopes = np.random.default_rng(0).standard_normal(n_features)
    scores = X.map_blocks(np.dot, 2 * slopes / np.linalg.norm(slopes), drop_axis=1)
    data = dask.persist(X, (scores + random.logistic(size=n_rows, chunks=length) > 0).astype(int))
    wait(data)
    return data


def timed(fit: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        model = fit()
        times.append(time.perf_counter() - start)
    return model, min(times)


def objective(X: da.Array, y: da.Array, model: Any) -> float:
    coef = np.ravel(model.coef_)
    scores = X.map_blocks(np.dot, coef, drop_axis=1)
    return float(da.logaddexp(0, scores * (1 - 2 * y)).sum()) + coef @ coef / 2


def describe_rounds(fit: Callable[[], Any]) -> None:
    """Print each round: its time, and what the client received. A sweep also shows its task."""
    compute, sum_blocks = dask.compute, rows.DaskRows.sum_blocks

    def measured(*values: Any, **options: Any) -> Any:
        results, seconds = timed(lambda: compute(*values, **options))
        size = len(pickle.dumps(results)) // len(results)
        print(f"  round: {seconds * 1e3:6.0f} ms, {len(results)} results of {size:,} bytes")
        return results

    def announced(self: rows.DaskRows, task: Any) -> Any:
        print(f"  {type(task).__name__}, {len(pickle.dumps((self.recipe, task))):,} bytes out:")
        return sum_blocks(self, task)

    with (
        mock.patch("dask.compute", measured),
        mock.patch.object(rows.DaskRows, "sum_blocks", announced),
    ):
        fit()


def race_dask_ml(X: da.Array, y: da.Array, entry: str, best: float, our_seconds: float) -> None:
    from dask_ml.linear_model import LogisticRegression as Theirs

    solver, _, max_iter = entry.partition(":")
    theirs = Theirs(fit_intercept=False, solver=solver, max_iter=int(max_iter or 100))
    model, seconds = timed(lambda: theirs.fit(X, y))
    gap = objective(X, y, model) / best - 1
    verdict = f"we are {seconds / our_seconds:.1f}x as fast" if gap <= GAP else "not converged"
    print(f"dask-ml {entry}: {seconds:.2f} s, gap {gap:.0e}; {verdict}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--features", type=int, default=50)
    parser.add_argument("--blocks", type=int, default=20)
    parser.add_argument("--in-memory", action="store_true", help="also fit a copy in memory")
    parser.add_argument(
        "--dask-ml", nargs="*", default=[], help="such as lbfgs, or solver:max_iter"
    )
    arguments = parser.parse_args()
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster),
    ):
        X, y = generate(arguments.rows, arguments.features, arguments.blocks)
        estimator = LogisticRegression(fit_intercept=False)
        model, seconds = timed(lambda: estimator.fit(X, y), repeats=4)
        best = objective(X, y, model)
        print(f"cluster: {seconds:.2f} s, objective {best:.4f}", flush=True)
        describe_rounds(lambda: estimator.fit(X, y))
        for entry in arguments.dask_ml:
            race_dask_ml(X, y, entry, best, seconds)
        if arguments.in_memory:
            local_X, local_y = np.empty(X.shape), y.compute()
            for number, start in enumerate(range(0, len(X), X.chunksize[0])):
                local_X[start : start + X.chunksize[0]] = X.blocks[number].compute()
            model, local_seconds = timed(lambda: estimator.fit(local_X, local_y), repeats=4)
            print(f"in memory: {local_seconds:.2f} s, objective {objective(X, y, model):.4f}")
            print(f"  the cluster takes {seconds / local_seconds:.2f}x as long")


if __name__ == "__main__":
    main()
