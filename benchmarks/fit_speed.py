"""Time a fit at our defaults against the fastest installed peer, at that peer's best settings.

Target: twice as fast on each workload, and ten times on average. All minimise one objective, and
have solved it within a relative 1e-6 of the lowest value seen. We are given only C and l1_ratio. A
peer gets the loosest tolerance that solves the problem, found with hindsight, and the better of one
thread and all. Times are medians of `fit`, from arrays in memory, without imports or compilation.

scikit-learn's solvers always run. liblinear-official, glum, skglm, scikit-learn-intelex and cyanure
join if they are installed. R's glmnet is timed in paths.py.
"""

import os
import warnings
from dataclasses import dataclass, replace
from functools import partial
from statistics import geometric_mean, median

import numpy as np
from _peers import Problem, peers_for
from _shared import (
    PROCESSES,
    case_parser,
    correlated,
    dense,
    first_rows,
    labelled,
    print_heading,
    print_lead,
    shape_of,
    tf_idf,
    timings,
    word_counts,
)
from sklearn.datasets import load_breast_cancer, load_digits, make_blobs
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

from logreg_c import LogisticRegression

GAP = 1e-6
TOLERANCES = 10 ** -np.arange(1, 12.5, 0.5)
FIT_LIMITS = (2, 15)  # seconds. A short round comes first, so that a leader can cut the long one.
LONGEST_SET_UP = 120  # seconds, for imports and compilation


def raw_units():
    X, y = dense(200_000, 20, decay=0.7)
    return (X + 3) * np.geomspace(0.1, 1000, 20), y


def one_hot():
    levels = np.random.default_rng(0).random((100_000, 6)) ** 2 * [3, 12, 20, 100, 2000, 4000]
    return labelled(OneHotEncoder().fit_transform(levels.astype(int)))


def text(n_rows=20_000, n_classes=2):
    return labelled(tf_idf(word_counts(n_rows, 30_000, 150)), n_classes)


WORKLOADS = {
    "tiny": lambda: Problem(*make_blobs(1000, 2, centers=2, random_state=0)),
    "breast-cancer": lambda: Problem(*load_breast_cancer(return_X_y=True)),
    "tall": lambda: Problem(*dense(500_000, 50)),
    "raw-units": lambda: Problem(*raw_units()),
    "embeddings": lambda: Problem(*dense(50_000, 384, dtype=np.float32, decay=0.7)),
    "wide": lambda: Problem(*correlated(100, 10_000)),
    "one-hot": lambda: Problem(*one_hot()),
    "text": lambda: Problem(*text(), C=10),
    "digits": lambda: Problem(*load_digits(return_X_y=True)),
    "text-10-classes": lambda: Problem(*text(5000, 10), C=10),
    "tall-l1": lambda: Problem(*correlated(50_000, 100), C=0.01, l1_ratio=1),
    "wide-l1": lambda: Problem(*correlated(100, 5000), l1_ratio=1),
    "text-l1": lambda: Problem(*text(), C=5, l1_ratio=1),
    "elastic-net": lambda: Problem(*dense(10_000, 300, decay=0.7), C=0.05, l1_ratio=0.5),
}


@dataclass
class Finish:
    peer: str
    seconds: float
    objective: float


def typical_time(call):
    return median(timings(call))


def climb(pipe, name, problem, optimum):
    """In a child: tighten the tolerance until it is enough, reporting the start of each step."""
    warnings.simplefilter("ignore")
    for stream in (1, 2):  # peers print from native code
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    solve = peers_for(problem)[name]
    X, y = first_rows(problem.X, problem.y)
    solve(replace(problem, X=X, y=y), TOLERANCES[0])
    if name == "skglm":  # so few rows may not reach all the code that it has to compile
        solve(problem, TOLERANCES[0])
    for tol in TOLERANCES:
        pipe.send("fitting")
        fit = solve(problem, tol)
        pipe.send("judging")
        if (objective := problem.objective(*fit)) <= optimum * (1 + GAP):
            seconds = typical_time(partial(solve, problem, tol))
            with threadpool_limits(1):
                seconds = min(seconds, typical_time(partial(solve, problem, tol)))
            pipe.send(Finish(name, seconds, objective))
            return


def run_peer(name, problem, optimum, limit):
    """Its finish; or None if it failed, never solved the problem, or one fit outran `limit`."""
    receiver, sender = PROCESSES.Pipe(duplex=False)
    child = PROCESSES.Process(target=climb, args=(sender, name, problem, optimum))
    child.start()
    sender.close()
    message = None
    try:
        while receiver.poll(limit if message == "fitting" else LONGEST_SET_UP + 8 * limit):
            if isinstance(message := receiver.recv(), Finish):
                return message
    except EOFError:
        child.join()
        if child.exitcode:
            print(f"  ({name} failed)")
    finally:
        child.kill()
        child.join()
    return None


def race_peers(problem, optimum, prefix):
    """The finishers. A peer is stopped when it is too far behind for one thread to save it."""
    allowed = {peer: 0 for peer in peers_for(problem) if peer.startswith(prefix)}
    finishes = []
    for round_limit in FIT_LIMITS:
        for peer in list(allowed):
            limit = min([round_limit, *(3 * finish.seconds + 0.1 for finish in finishes)])
            if limit > allowed[peer]:
                allowed[peer] = limit
                if finish := run_peer(peer, problem, optimum, limit):
                    finishes.append(finish)
                    del allowed[peer]
    return finishes


def race_workload(name, prefix):
    """Our lead and the fastest peer, or None if either side did not solve it."""
    problem = WORKLOADS[name]()
    model = partial(LogisticRegression, C=problem.C, l1_ratio=problem.l1_ratio)
    optimum = problem.objective(*problem.fit(model(tol=1e-8)))
    finishes = race_peers(problem, optimum, prefix)
    optimum = min([optimum, *(finish.objective for finish in finishes)])
    gap = problem.objective(*problem.fit(model())) / optimum - 1
    seconds = typical_time(lambda: problem.fit(model()))
    label = f"{name}, {shape_of(problem.X)}"
    if gap > GAP:
        print(f"  {label}: NOT SOLVED, our gap is {gap:.0e}")
    elif not finishes:
        print(f"  {label}: we took {seconds:.3f} s; no peer solved it in {FIT_LIMITS[-1]} s")
    else:
        best = min(finishes, key=lambda finish: finish.seconds)
        print_lead(label, seconds, best.seconds, 2, best.peer)
        return best.seconds / seconds, best.peer
    return None


def save_chart(leads, path):
    from matplotlib.figure import Figure

    names = sorted(leads, key=leads.get)
    figure = Figure(figsize=(7.5, 1 + 0.3 * len(names)), layout="constrained")
    ax = figure.subplots()
    bars = ax.barh(names, [leads[name][0] for name in names], color="#2a78b5")
    ax.bar_label(bars, ["{:.1f}x  {}".format(*leads[name]) for name in names], padding=4)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set_xlim(0, 1.5 * leads[names[-1]][0])
    ax.set_xlabel("times as fast as the fastest peer, at the same accuracy")
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)


def main():
    parser = case_parser(__doc__, WORKLOADS)
    parser.add_argument("--chart", metavar="FILE", help="save a bar chart of the leads")
    parser.add_argument("--peers", default="", help="only those whose names begin so")
    arguments = parser.parse_args()
    print_heading("fit", peer="fastest peer")
    results = {name: race_workload(name, arguments.peers) for name in arguments.cases}
    leads = {name: result for name, result in results.items() if result}
    if leads:
        mean = geometric_mean(lead for lead, _ in leads.values())
        print(f"geometric mean of {len(leads)} of {len(arguments.cases)}: {mean:.1f}x")
        if arguments.chart:
            save_chart(leads, arguments.chart)


if __name__ == "__main__":
    main()
