"""One pass of `partial_fit`, beside our exact fit and scikit-learn's SGDClassifier.

Targets: on raw dense columns, a held-out log loss within 3% of the exact fit's; on text, no worse
than SGDClassifier under its best scaling; and twice its rows a second. A random fifth is held out.
Our columns are never scaled, and SGDClassifier's scaling is not timed. Pass --raw with files.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from _shared import datasets, make_parser
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, Normalizer, StandardScaler

from logreg_c import LogisticRegression

REPEATS = 7


def ours() -> Any:
    return LogisticRegression(random_state=0)


def theirs() -> Any:
    return SGDClassifier(loss="log_loss", random_state=0)


def one_pass(make: Callable[[], Any], X: Any, y: np.ndarray, rows_a_call: int) -> tuple[Any, float]:
    classes, model = np.unique(y), make()
    starts = range(0, len(y), rows_a_call)
    batches = [(X[at : at + rows_a_call], y[at : at + rows_a_call]) for at in starts]
    start = time.perf_counter()
    for batch in batches:
        model.partial_fit(*batch, classes)
    return model, time.perf_counter() - start


def held_out_loss(model: Any, X: Any, y: np.ndarray) -> float:
    # SGDClassifier divides 0 by 0 where it rejects every class.
    with np.errstate(invalid="ignore"):
        probabilities = np.nan_to_num(model.predict_proba(X), nan=1 / len(model.classes_))
    return log_loss(y, probabilities, labels=model.classes_)


def compare(X: Any, y: np.ndarray, rows_a_call: int) -> None:
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
    exact = held_out_loss(LogisticRegression().fit(X, y), X_test, y_test)
    streamed = held_out_loss(one_pass(ours, X, y, rows_a_call)[0], X_test, y_test)
    print(f"  held-out loss: exact {exact:.4f}, one pass {streamed:.4f} ({streamed / exact:.3f}x)")

    scalers = [FunctionTransformer(), StandardScaler(with_mean=not sp.issparse(X))]
    scalers += [MaxAbsScaler(), Normalizer(), *[TfidfTransformer()] * sp.issparse(X)]
    losses = []
    for scaler in scalers:
        model = one_pass(theirs, scaler.fit_transform(X), y, rows_a_call)[0]
        losses.append(held_out_loss(model, scaler.transform(X_test), y_test))
    best = scalers[np.argmin(losses)]
    print(f"  SGDClassifier: {losses[0]:.4f} raw, {min(losses):.4f} with {best}")

    scaled = best.transform(X)
    for size in (rows_a_call, len(y)):
        times = [
            (one_pass(ours, X, y, size)[1], one_pass(theirs, scaled, y, size)[1])
            for _ in range(REPEATS)
        ]
        our_rate, their_rate = len(y) / np.min(times, axis=0)
        print(
            f"  {size} rows a call: {our_rate:,.0f} rows/s against {their_rate:,.0f}, "
            f"{our_rate / their_rate:.1f}x",
            flush=True,
        )


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.set_defaults(data=["tall", "words", "digits"])
    parser.add_argument("--rows-a-call", type=int, default=1000)
    arguments = parser.parse_args()
    for label, X, y in datasets(arguments):
        print(label)
        compare(X, y, arguments.rows_a_call)
