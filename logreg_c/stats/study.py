"""Read every input, and drop from all of them together the rows that cannot be used."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from logreg_c.exceptions import warn
from logreg_c.stats import outcomes
from logreg_c.stats.encoders import Encoder, MatrixEncoder
from logreg_c.stats.formulas import FormulaEncoder, Scope
from logreg_c.stats.frames import (
    as_frame,
    as_matrix,
    as_numbers,
    per_row,
    require_columns,
    require_counts,
)
from logreg_c.stats.model import Study
from logreg_c.stats.sample import Floats, Mask, Sample
from logreg_c.stats.syntax import parse

Options = dict[str, Any]  # those given of weights, trials, offset and cluster


def from_formula(
    formula: str, data: Any, caller: Mapping[str, Any], options: Options, event: Any, reference: Any
) -> Study:
    frame = as_frame(data)
    named = [value for value in options.values() if isinstance(value, str)]
    require_columns(frame, named)
    parsed = parse(formula, [n for n in frame.columns if isinstance(n, str) and n not in named])
    # formulaic ignores a minus before an unknown name, as in education-num.
    require_columns(frame, [name for name in parsed.bare_names if name not in frame.columns])
    if parsed.has_dot and (unnamed := [n for n in frame.columns if not isinstance(n, str)]):
        raise ValueError(
            f"The dot in a formula needs columns named by strings, but one is {unnamed[0]!r}. "
            "Use data.rename(columns=str)."
        )
    scope = Scope(parsed.outcome + parsed.inputs, frame, caller)
    table, complete = scope.select(parsed.outcome + parsed.inputs, frame)
    scope.refuse_sums_of_flags(parsed.outcome + parsed.inputs, table)

    columns = {name: frame[v] if isinstance(v, str) else v for name, v in options.items()}
    outcome, *failures = (
        per_row(scope.evaluate(factor, table), factor.expr, len(table), None)
        for factor in parsed.outcome
    )
    if failures:
        if "trials" in options:
            raise ValueError("Give cbind(successes, failures) or trials=, not both.")
        columns["trials"] = as_numbers(outcome, "successes") + as_numbers(failures[0], "failures")
    index = frame.index if isinstance(data, pd.DataFrame) else None
    rows = _Rows({"outcome": outcome, **columns}, complete, index)
    described = rows.outcome(parsed.outcome[0].expr, event, reference)

    table = table if rows.used.all() else table[rows.used].reset_index(drop=True)
    encoder = FormulaEncoder(parsed, scope, table, rows.values.get("weights"))
    return rows.study(encoder, described, encoder.X, encoder.offsets, options.get("offset"))


def from_matrix(data: Any, y: Any, options: Options, event: Any, reference: Any) -> Study:
    if named := [name for name, value in options.items() if isinstance(value, str)]:
        raise TypeError(f"With X and y, give the values of {named[0]}=, not a column's name.")
    X, names, complete, index = as_matrix(data)
    rows = _Rows({"outcome": y, **options}, complete, index)
    name = getattr(y, "name", None)
    described = rows.outcome(name if name and isinstance(name, str) else "y", event, reference)
    X = X if rows.used.all() else X[rows.used]
    return rows.study(MatrixEncoder(X, names), described, X, None, options.get("offset"))


class _Rows:
    """The columns beside X, in the rows that are `used`: complete, and of some weight."""

    def __init__(self, columns: Options, complete: Mask, index: pd.Index | None) -> None:
        values = {name: per_row(v, name, len(complete), index) for name, v in columns.items()}
        for column in values.values():
            complete = complete & ~pd.isna(column)
        self.n_missing = len(complete) - int(np.count_nonzero(complete))
        self.used = complete.copy()
        for name in values.keys() & {"weights", "trials", "offset"}:
            values[name] = as_numbers(values[name], name)
        if "offset" in values and np.isinf(values["offset"][complete]).any():
            raise ValueError("offset must be finite.")
        if "weights" in values:
            require_counts(
                values["weights"][complete],
                "weights count the repeats of a row, so they",
                " Survey weights need other standard errors; LogisticRegression fits with them.",
            )
            self.used &= values["weights"] > 0
        if "trials" in values:
            require_counts(values["trials"][complete], "trials")
            successes = as_numbers(values["outcome"], "With trials, the outcome")
            self.used &= (values["trials"] > 0) | (successes != 0)

        if not self.used.any():
            raise ValueError(
                f"There are no rows to fit: of {len(complete)}, {self.n_missing} have missing "
                f"values and {np.count_nonzero(complete)} have no weight."
            )
        if self.n_missing:
            warn(f"Dropped {self.n_missing} of {len(complete)} rows, which have missing values.")
        self.labels = pd.RangeIndex(len(complete)) if index is None else index
        if not self.used.all():
            self.labels = self.labels[self.used]
            values = {name: column[self.used] for name, column in values.items()}
        self.values = values

    def outcome(self, name: str, event: Any, reference: Any) -> outcomes.Outcome:
        if "trials" not in self.values:
            return outcomes.from_labels(name, self.values["outcome"], event, reference)
        if event is not None or reference is not None:
            raise ValueError(
                "With trials, the outcome counts the events: drop event= and reference=."
            )
        return outcomes.from_successes(name, self.values["outcome"], self.values["trials"])

    def study(
        self,
        encoder: Encoder,
        outcome: outcomes.Outcome,
        X: Floats,
        offsets: Floats | None,
        offset_option: Any,
    ) -> Study:
        fixed = self.values.get("offset")
        if fixed is not None:
            offsets = fixed if offsets is None else offsets + fixed
            offset_option = offset_option if isinstance(offset_option, str) else True
        if offsets is not None and len(outcome.classes) > 2:
            raise ValueError("An offset needs two classes: with more, it belongs to none of them.")
        clusters = None
        if "cluster" in self.values:
            clusters, distinct = pd.factorize(self.values["cluster"])
            if len(distinct) < 2:
                raise ValueError("Clustered standard errors need at least two clusters.")
        sample = Sample(
            X,
            encoder.has_intercept,
            outcome.targets,
            len(outcome.classes),
            self.values.get("weights"),
            self.values.get("trials"),
            offsets,
        )
        return Study(
            encoder, outcome, sample, self.labels, self.n_missing, offset_option, fixed, clusters
        )
