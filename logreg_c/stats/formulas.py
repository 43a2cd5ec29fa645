"""Encode a data frame by a formula, in training and again on new rows."""

import builtins
import importlib
import re
import warnings
from collections.abc import Mapping
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor
from formulaic.transforms import TRANSFORMS
from formulaic.transforms.contrasts import TreatmentContrasts
from formulaic.utils.layered_mapping import LayeredMapping
from formulaic.utils.stateful_transforms import stateful_eval

from logreg_c._input.numbers import not_numbers
from logreg_c.stats.encoders import INTERCEPT, Encoded, Variable, numeric_variable
from logreg_c.stats.frames import as_frame, as_numbers, plain_column, require_columns
from logreg_c.stats.sample import Floats, Mask
from logreg_c.stats.syntax import (
    ParsedFormula,
    category_column,
    names_in,
    refuse_r_function,
    summands,
)

_FROM_R = {"sqrt": np.sqrt, "log1p": np.log1p, "TRUE": True, "FALSE": False}
_HANDLES_MISSING = re.compile(r"\b(isna|isnull|notna|notnull|isnan|fillna|nan_to_num)\(")
_MOST_REPEATED_ROWS = 2_000_000
_FEW_ROWS = 20


class Scope:
    """Sorts a formula's names into columns and the caller's constants and functions."""

    def __init__(self, factors: list[Factor], frame: pd.DataFrame, caller: Mapping[str, Any]):
        self.columns: dict[Factor, list[str]] = {factor: [] for factor in factors}
        self._objects: dict[str, Any] = {}
        self._modules: dict[str, str] = {}  # by name, since modules do not pickle
        for factor in factors:
            for name in names_in(factor):
                self._resolve(name, factor, frame, caller)
        # The columns that expressions read, but not those that the user made categorical.
        self._computed = {
            name
            for factor in filter(_is_computed, factors)
            for name in self.columns[factor]
            if not isinstance(frame.dtypes[name], pd.CategoricalDtype)
        }

    def _resolve(
        self, name: str, factor: Factor, frame: pd.DataFrame, caller: Mapping[str, Any]
    ) -> None:
        if name in frame.columns and f"{name}(" not in re.findall(r"\w+\(", factor.expr):
            self.columns[factor].append(name)
            return
        if not callable(caller.get(name)):
            refuse_r_function(name, factor)
        if name != factor.expr and name != category_column(factor):
            if name in TRANSFORMS or name in _FROM_R:
                return
            if isinstance(caller.get(name), ModuleType):
                self._modules[name] = caller[name].__name__
                return
            # A loose array would stay as it is when rows are dropped, or new rows come.
            if name in caller and getattr(caller[name], "shape", ())[:1] != (len(frame),):
                self._objects[name] = caller[name]
                return
            if callable(getattr(builtins, name, None)):
                return
        require_columns(frame, [name])

    def context(self) -> dict[str, Any]:
        modules = {name: importlib.import_module(path) for name, path in self._modules.items()}
        return _FROM_R | modules | self._objects

    def select(self, factors: list[Factor], frame: pd.DataFrame) -> tuple[pd.DataFrame, Mask]:
        """The columns that the factors use, and the rows in which none is missing."""
        names = list(dict.fromkeys(name for factor in factors for name in self.columns[factor]))
        require_columns(frame, names)
        table = pd.DataFrame(
            {name: plain_column(frame[name]) for name in names},
            index=pd.RangeIndex(len(frame)),
            copy=False,
        )
        complete = np.ones(len(frame), dtype=bool)
        strict = [factor for factor in factors if not _HANDLES_MISSING.search(factor.expr)]
        for name in {name for factor in strict for name in self.columns[factor]}:
            complete &= table[name].notna().to_numpy()
        return table, complete

    def for_expressions(self, table: pd.DataFrame) -> pd.DataFrame:
        """Text as text again, since a category refuses fillna; and integers that do not wrap."""
        types: dict[str, Any] = {}
        for name in self._computed.intersection(table.columns):
            dtype = table[name].dtype
            if isinstance(dtype, pd.CategoricalDtype):
                types[name] = object
            elif dtype.kind in "iu":
                types[name] = np.promote_types(dtype, np.int64)
        return table.astype(types) if types else table

    def refuse_sums_of_flags(self, factors: list[Factor], table: pd.DataFrame) -> None:
        """To R, TRUE + TRUE is 2. To pandas it is True, and -True is False."""

        def is_flag(operand: Factor, factor: Factor) -> bool:
            try:
                with warnings.catch_warnings(action="ignore"):
                    values = self._run(operand.expr, self.columns[factor], table[:_FEW_ROWS], None)
            except Exception:  # It needs more rows, or the rest of its expression.
                return False
            return getattr(values, "dtype", None) in (bool, "boolean")

        for factor in factors:
            for operands in summands(factor):
                if all(is_flag(operand, factor) for operand in operands):
                    raise ValueError(
                        f"In {factor.expr}, + and - would treat true and false as logic, not as "
                        f"1 and 0. To count, write 1 * ({operands[0].expr})."
                    )

    def evaluate(self, factor: Factor, table: pd.DataFrame, state: Any = None) -> Any:
        if factor.eval_method is Factor.EvalMethod.LOOKUP:
            return table[factor.expr]
        return self._run(factor.expr, self.columns[factor], table, state)

    def _run(self, expression: str, uses: list[str], table: pd.DataFrame, state: Any) -> Any:
        table = self.for_expressions(table[uses])
        columns = LayeredMapping({name: table[name] for name in uses}, name="data")
        names = LayeredMapping(columns, self.context(), TRANSFORMS)
        try:
            with np.errstate(all="ignore"):
                values = stateful_eval(expression, names, None, state, None)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise ValueError(f"Cannot evaluate {expression}: {error}") from error
        return getattr(values, "__wrapped__", values)


class FormulaEncoder:
    """Learns levels, knots and centres from the training rows, whose encoding is `X`."""

    has_names = True

    def __init__(
        self, formula: ParsedFormula, scope: Scope, table: pd.DataFrame, frequencies: Floats | None
    ) -> None:
        self._formula, self._scope = formula, scope
        self._types = self._choose_types(table)
        self._table = self._typed(table)
        spec = ModelSpec(formula.terms, na_action="ignore", output="pandas")
        self.X, self._spec = self._materialise(spec, self._table)
        if frequencies is not None and self._spec.transform_state:
            # Knots and centres must be those of the repeated rows.
            shrink = min(1.0, _MOST_REPEATED_ROWS / frequencies.sum())
            rows = np.repeat(np.arange(len(table)), np.ceil(frequencies * shrink).astype(np.intp))
            spec = ModelSpec(formula.terms, na_action="ignore", output="pandas")
            _, spec = self._materialise(spec, self._table.take(rows).reset_index(drop=True))
            self.X, self._spec = self._materialise(spec, self._table)
        self._check_levels(self._table)
        self.offsets = self._offsets(self._table)

        self.columns: list[str] = list(self._spec.column_names)
        self.has_intercept = any(term.degree == 0 for term in formula.terms)
        self.terms = {
            ":".join(factor.expr for factor in term.factors) if term.degree else INTERCEPT: columns
            for term, columns in self._spec.term_indices.items()
        }
        self.references = self._describe_references()
        if not self.columns:
            raise ValueError("The formula has no terms, and no intercept.")

    def encode(self, data: Any) -> Encoded:
        if not self._is_row_by_row:
            raise ValueError(
                "This formula cannot be applied to other rows: a term, such as I(x - x.mean()), "
                "depends on the whole column or on a value that has changed. Use center(x) or "
                "scale(x), which remember the training rows, or add the column to the data."
            )
        frame = as_frame(data)
        table, complete = self._scope.select(self._formula.inputs, frame)
        table = self._typed(table[complete].reset_index(drop=True))
        if not len(table):
            return Encoded(np.empty((0, len(self.columns))), None, complete, frame.index)
        self._check_levels(table)
        X, _ = self._materialise(self._spec, table)
        return Encoded(X, self._offsets(table), complete, frame.index)

    def variables(self) -> list[Variable]:
        self.encode(self._table[:1])  # refuses a formula that cannot be applied again
        levels_of = {
            category_column(factor) or factor.expr: _reference_first(state)
            for factor, state in self._spec.factor_contrasts.items()
        }
        variables = []
        for name, values in self._table.items():
            indices = self._spec.term_indices
            columns = np.array([j for term in self._terms_of(name) for j in indices[term]], np.intp)
            if not columns.size or values.dtype.kind in "mM":
                continue
            if name in levels_of or isinstance(values.dtype, pd.CategoricalDtype):
                levels = levels_of.get(name) or list(values.cat.categories)
                variables.append(Variable(name, "category", values, levels, columns))
            else:
                variables.append(numeric_variable(name, values.to_numpy(np.float64), columns))
        return variables

    def vary(self, variable: Variable, values: Any) -> tuple[Floats, Floats | None]:
        table = self._table.copy(deep=False)
        table[variable.name] = values
        table[variable.name] = table[variable.name].astype(self._types[variable.name])
        spec = self._spec.subset(self._terms_of(variable.name), ordering="none")
        return self._materialise(spec, table)[0], self._offsets(table)

    def _terms_of(self, name: str) -> list[Any]:
        uses = self._scope.columns
        return [term for term in self._spec.terms if any(name in uses[f] for f in term.factors)]

    def _choose_types(self, table: pd.DataFrame) -> dict[str, Any]:
        """Text becomes a category; numbers become float64, since integer powers overflow."""
        inputs = self._formula.inputs
        labels = {category_column(factor) for factor in inputs}
        types: dict[str, Any] = {}
        for name in (name for factor in inputs for name in self._scope.columns[factor]):
            values = table[name]
            if isinstance(values.dtype, pd.CategoricalDtype):
                seen = np.bincount(values.cat.codes + 1, minlength=len(values.cat.categories) + 1)
                levels = values.cat.categories[seen[1:] > 0]
                types[name] = pd.CategoricalDtype(levels, values.cat.ordered)
            elif values.dtype.kind in "iuf":
                whole = name in labels and (values % 1 == 0).all()
                types[name] = np.dtype(np.int64 if whole else np.float64)
            elif values.dtype.kind in "mM" and any(factor.expr == name for factor in inputs):
                raise not_numbers(f"Column {name!r}", "dates or times")
            else:
                types[name] = values.dtype
        return types

    def _typed(self, table: pd.DataFrame) -> pd.DataFrame:
        columns = {}
        for name, dtype in self._types.items():
            values = table[name]
            if isinstance(dtype, pd.CategoricalDtype):
                if not isinstance(values.dtype, pd.CategoricalDtype):
                    values = values.astype("category")
                columns[name] = values.cat.set_categories(dtype.categories, ordered=dtype.ordered)
                _refuse_unseen(name, values[columns[name].isna()].dropna(), dtype.categories)
            elif dtype.kind in "biuf":
                numbers = as_numbers(values, f"Column {name!r}")
                # A fraction stays, to be refused as an unseen level, not rounded to a seen one.
                exact = dtype.kind == "f" or (numbers.astype(dtype) == numbers).all()
                columns[name] = (
                    values.astype(dtype) if exact and values.dtype.kind != "O" else numbers
                )
            else:
                columns[name] = values
        return pd.DataFrame(columns, index=table.index, copy=False)

    def _materialise(self, spec: ModelSpec, table: pd.DataFrame) -> tuple[Floats, ModelSpec]:
        try:
            with np.errstate(all="ignore"):
                matrix = spec.get_model_matrix(
                    self._scope.for_expressions(table), context=self._scope.context()
                )
        except FormulaicError as error:
            raise ValueError(str(error)) from error
        except TypeError as error:
            raise ValueError(
                f"A term gives values that are not numbers; put a category in C(). ({error})"
            ) from error
        X = np.empty((len(table), matrix.shape[1]), order="F")
        for j, (name, values) in enumerate(matrix.items()):
            X[:, j] = values if values.dtype.kind in "biuf" else as_numbers(values, name)
            if values.dtype.kind not in "biu":
                _refuse_non_finite(name, X[:, j])
        return X, matrix.model_spec

    def _offsets(self, table: pd.DataFrame) -> Floats | None:
        if not self._formula.offsets:
            return None
        total = np.zeros(len(table))
        for factor in self._formula.offsets:
            name = f"offset({factor.expr})"
            total += as_numbers(self._scope.evaluate(factor, table), name)
            _refuse_non_finite(name, total)
        return total

    def _check_levels(self, table: pd.DataFrame) -> None:
        """Left alone, formulaic would encode an unknown level as the reference."""
        for factor, state in self._spec.factor_contrasts.items():
            if len(state.levels) < 2:
                raise ValueError(
                    f"{factor.expr} has only the level {state.levels[0]!r} in the rows used, so "
                    "it has no effect to estimate. Remove it from the formula."
                )
            values = self._scope.evaluate(factor, table, self._spec.transform_state)
            seen = pd.Series(pd.Series(values).unique())
            if seen.hasnans and _is_computed(factor):
                raise ValueError(
                    f"{factor.expr} gives no level for a row where no input is missing. Remove "
                    "such rows, or change the term."
                )
            _refuse_unseen(factor.expr, seen[~seen.isin(state.levels)], state.levels)

    def _describe_references(self) -> dict[str, str]:
        states = self._spec.factor_contrasts
        references = {}
        for row in self._spec.structure:
            for scoped in (f for term in row.scoped_terms for f in term.factors if f.reduced):
                state = states[scoped.factor.factor]
                references[scoped.factor.expr] = (
                    f"reference level {_reference_first(state)[0]}"
                    if isinstance(state.contrasts, TreatmentContrasts)
                    else f"coded by {type(state.contrasts).__name__}"
                )
        return references

    @cached_property
    def _is_row_by_row(self) -> bool:
        """Whether training rows, each encoded alone, come out as they did together."""
        # Each computed term's own extremes: I(x > x.quantile(0.99)) shows itself in no other row.
        probes = [] if self.offsets is None else [self.offsets]
        for term, columns in self._spec.term_indices.items():
            if any(map(_is_computed, term.factors)):
                probes.append(self.X[:, columns] @ np.linspace(1, 2, len(columns)))
        extremes = {int(row) for probe in probes for row in (probe.argmin(), probe.argmax())}
        for row in sorted(extremes | {0, len(self.X) - 1}):
            table = self._table[row : row + 1].reset_index(drop=True)
            try:
                X, offsets = self._materialise(self._spec, table)[0], self._offsets(table)
            except ValueError:
                return False
            if not np.allclose(X, self.X[row], rtol=1e-9, atol=1e-12):
                return False
            if self.offsets is not None and not np.allclose(offsets, self.offsets[row]):  # type: ignore[arg-type]
                return False
        return True


def _is_computed(factor: Factor) -> bool:
    return factor.eval_method is Factor.EvalMethod.PYTHON and category_column(factor) is None


def _reference_first(state: Any) -> list[Any]:
    reference = state.contrasts.get_drop_field(state.levels, reduced_rank=False)
    return sorted(state.levels, key=lambda level: level != reference)


def _refuse_unseen(name: str, unseen: pd.Series, levels: Any) -> None:
    if len(unseen):
        known = ", ".join(map(str, levels[:10])) + (", ..." if len(levels) > 10 else "")
        raise ValueError(
            f"{name} has the level {unseen.tolist()[0]!r}, which was not seen in training. "
            f"The model's levels are {known}."
        )


def _refuse_non_finite(name: str, values: Floats) -> None:
    finite = np.isfinite(values)
    if not finite.all():
        raise ValueError(
            f"{name} is {values[~finite][0]} in {np.count_nonzero(~finite)} row(s) where no input "
            "is missing. Remove those rows, or change the term."
        )
