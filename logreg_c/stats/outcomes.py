"""Turn an outcome column into targets, and say what the event is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from logreg_c._core.labels import encode_small_integers
from logreg_c.stats.frames import as_numbers, require_counts
from logreg_c.stats.sample import Floats

_MOST_CLASSES = 100


@dataclass(frozen=True)
class Outcome:
    name: str
    classes: list[Any]  # the reference first
    targets: Floats


def from_successes(name: str, values: Any, trials: Floats) -> Outcome:
    successes = as_numbers(values, f"With trials, the outcome {name}")
    require_counts(successes, f"With trials, the outcome {name} counts successes, so it")
    if (successes > trials).any():
        row = np.argmax(successes > trials)
        raise ValueError(f"{name} has {successes[row]:g} successes in {trials[row]:g} trials.")
    if not successes.any() or (successes == trials).all():
        raise ValueError(f"The outcome {name} needs both successes and failures.")
    return Outcome(name, [0, 1], successes / trials)


def from_labels(name: str, values: Any, event: Any, reference: Any) -> Outcome:
    classes, targets = _sorted_classes(name, values)
    if len(classes) < 2:
        raise ValueError(f"The outcome {name} is {classes[0]!r} in every row used.")
    if len(classes) > min(_MOST_CLASSES, max(2, len(targets) // 2)):
        raise ValueError(
            f"The outcome {name} has {len(classes)} different values in {len(targets)} rows, too "
            "many to be classes. For counts of successes, pass trials=."
        )
    for option, label in (("event", event), ("reference", reference)):
        if label is not None and label not in classes:
            raise ValueError(f"{option}={label!r} is not among the values of {name}: {classes}.")

    if event is not None:
        if len(classes) > 2:
            raise ValueError(
                f"event= needs two classes, but {name} has {classes}. Choose the class to "
                f"compare with by reference=, or model the outcome I({name} == {event!r})."
            )
        if event == reference:
            raise ValueError(f"{event!r} cannot be both the event and the reference.")
        reference = classes[1 - classes.index(event)]
    first = 0 if reference is None else classes.index(reference)
    if first:
        targets = np.where(targets == first, 0.0, targets + (targets < first))
        classes.insert(0, classes.pop(first))
    return Outcome(name, classes, targets)


def _sorted_classes(name: str, values: NDArray[Any] | pd.Categorical) -> tuple[list[Any], Floats]:
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        if encoded := encode_small_integers(np.ascontiguousarray(values)):
            return encoded[0].tolist(), encoded[1].copy()
        if values.dtype.kind == "f" and (values != np.floor(values)).any():
            raise ValueError(
                f"The outcome {name} has fractions. It must hold classes; for proportions, give "
                "the number of successes as the outcome, and trials=."
            )
    codes, classes = pd.factorize(values, sort=True)
    return classes.tolist(), codes.astype(np.float64)
