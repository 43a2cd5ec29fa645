"""A fit in words and a table: as text, as HTML and as a DataFrame."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from logreg_c.stats.model import Model

_MOST_NAMED = 20


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """What `LogitResult.summary` returns. Print it, show it in a notebook, or call `to_frame`."""

    title: str
    facts: dict[str, str]
    table: pd.DataFrame
    notes: list[str]

    def to_frame(self) -> pd.DataFrame:
        """The table: coef, std_err, z, p_value, lower and upper for each term."""
        return self.table.copy()

    def to_html(self) -> str:
        """The summary as HTML, with every name escaped."""
        facts = "".join(
            f"<tr><th>{escape(name)}</th><td>{escape(value)}</td></tr>"
            for name, value in self.facts.items()
        )
        with pd.option_context("display.max_colwidth", None):
            table = self._cells().to_html(escape=True, border=0)
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        # The classes stop Jupyter from reading a name between dollar signs as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>{escape(self.title)}</b></p><table>{facts}</table>{table}{notes}</div>"
        )

    def __repr__(self) -> str:
        width = max(map(len, self.facts))
        facts = [f"{name:<{width}}  {value}" for name, value in self.facts.items()]
        with pd.option_context("display.max_colwidth", None):
            table = self._cells().to_string(index_names=False, col_space=9)
        return "\n".join([self.title, "", *facts, "", table, "", *self.notes]).rstrip()

    def _repr_html_(self) -> str:
        return self.to_html()

    def _cells(self) -> pd.DataFrame:
        formats = {"z": ".2f", "p_value": ".3g"}
        return self.table.apply(
            lambda column: [
                "-" if np.isnan(value) else format(value, formats.get(column.name, ".5g"))
                for value in column
            ]
        )


def title(model: Model) -> str:
    outcome = model.study.outcome
    kind = "Firth's logistic regression" if model.firth else "Logistic regression"
    if model.sample.trials is not None:
        return f"{kind} for the successes counted by {outcome.name}"
    if len(outcome.classes) > 2:
        return f"Multinomial logistic regression for {outcome.name}, against {outcome.classes[0]}"
    return (
        f"{kind} for the event {outcome.name} = {outcome.classes[1]}, against {outcome.classes[0]}"
    )


def data_facts(model: Model) -> dict[str, str]:
    sample, study = model.sample, model.study
    facts = {"Observations": f"{sample.n_observations:,}"}
    if sample.frequencies is not None:
        facts["Observations"] += f" in {len(sample.X):,} weighted rows"
    if study.n_missing:
        facts["Rows dropped"] = f"{study.n_missing:,} with missing values"
    if sample.n_classes == 2:
        totals = sample.rows(sample.X).class_totals()
        facts["Events"] = f"{totals[1]:,.0f} of {totals.sum():,.0f}"
    if sample.offsets is not None:
        facts["Offset"] = "in the model and in the null model"
    facts["Covariance"] = model.cov or "model-based"
    if study.clusters is not None:
        facts["Covariance"] = f"clustered, {study.clusters.max() + 1:,} clusters"
    return facts


def notes(model: Model) -> list[str]:
    lines = [f"{name}: {text}." for name, text in model.study.encoder.references.items()]
    if model.firth:
        lines.append("P-values are from penalised likelihood-ratio tests.")
    if not model.kept.all():
        lines.append(aliasing_note(model))
    if model.separation is not None:
        lines.append(separation_note(model))
    if model.on_bound.any():
        lines.append(
            f"On a bound, so without a standard error: {_listed(model.names(model.on_bound))}. "
            "The other standard errors take these as known."
        )
    return lines


def aliasing_note(model: Model) -> str:
    names = [name for name, kept in zip(model.study.encoder.columns, model.kept) if not kept]
    return f"Aliased with earlier columns, so left out of the fit: {_listed(names)}."


def separation_note(model: Model) -> str:
    assert model.separation is not None
    remedy = "Merge or drop the levels or columns at fault"
    if model.sample.n_classes == 2 and (model.is_bounded or model.cov):
        remedy += ", or pass firth=True, which takes no bounds, cov= or cluster="
    elif model.sample.n_classes == 2:
        remedy = "Pass firth=True for finite estimates, or merge or drop what separates"
    return (
        f"The outcome is separated in {np.count_nonzero(model.separation.rows):,} row(s), so there "
        f"is no finite estimate for {_listed(model.names(model.undetermined))}. {remedy}."
    )


def _listed(labels: list[Any]) -> str:
    names = [f"{x[1]} (class {x[0]})" if isinstance(x, tuple) else x for x in labels[:_MOST_NAMED]]
    rest = len(labels) - len(names)
    return ", ".join(names) + (f" and {rest} more" if rest else "")
