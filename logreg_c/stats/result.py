"""What `logit` returns."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr

from logreg_c.stats import hypotheses, prediction, summary
from logreg_c.stats.fit_statistics import FitStatistics
from logreg_c.stats.hypotheses import ChiSquaredTest
from logreg_c.stats.marginal_effects import average_effects
from logreg_c.stats.model import Model, columns_named
from logreg_c.stats.profile import normal_quantile, profile_limits
from logreg_c.stats.sample import Floats
from logreg_c.stats.summary import Summary

if TYPE_CHECKING:
    from logreg_c import LogisticRegression

Method = Literal["wald", "profile"] | None
_LIMITS = pd.Index(["lower", "upper"])


class LogitResult(FitStatistics):
    """A fitted model, from `logreg_c.logit`.

    Tables are labelled by term, intercept first, or by (class, term) for more than two classes.
    What the data cannot give, as for an aliased or separated term, is NaN.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._profiles: dict[float, Floats] = {}

    def __repr__(self) -> str:
        return f"<LogitResult: {summary.title(self._model)}; see .summary()>"

    @property
    def classes(self) -> list[Any]:
        """The outcome's classes, the reference first; of two, the second is the event."""
        return list(self._model.study.outcome.classes)

    @property
    def reference(self) -> Any:
        """The class that the others are compared with."""
        return self.classes[0]

    @property
    def aliased(self) -> list[Any]:
        """The coefficients whose columns are combinations of earlier ones."""
        return self._model.labels[~self._model.kept].tolist()

    @property
    def separated(self) -> list[Any]:
        """The coefficients that separation leaves without a finite estimate."""
        return self._model.names(self._model.undetermined)

    @property
    def on_bound(self) -> list[Any]:
        """The coefficients that ended on a bound."""
        return self._model.names(self._model.on_bound)

    @property
    def coef(self) -> pd.Series:
        """The estimates. Under separation: inf, -inf, or NaN if not even the sign is known."""
        return self._series(self._model.estimates, "coef")

    @property
    def std_err(self) -> pd.Series:
        """The standard errors."""
        return self._series(self._model.std_errors, "std_err")

    @property
    def z(self) -> pd.Series:
        """The estimates over their standard errors."""
        return (self.coef / self.std_err).rename("z")

    @property
    def p_value(self) -> pd.Series:
        """Two-sided Wald p-values; for a Firth fit, those of penalised likelihood-ratio tests."""
        if self._model.firth:
            return self._series(self._ratio_p_values, "p_value")
        return (2 * ndtr(-self.z.abs())).rename("p_value")

    @property
    def cov(self) -> pd.DataFrame:
        """The covariance of the estimates."""
        model = self._model
        factor = model.spread(model.factor)
        unknown = np.isnan(model.spread(model.std_errors))
        values = np.where(unknown | unknown[:, None], np.nan, factor @ factor.T)
        return pd.DataFrame(values, model.labels, model.labels)

    def conf_int(self, level: float = 0.95, method: Method = None) -> pd.DataFrame:
        """Confidence intervals, in the columns lower and upper.

        Parameters
        ----------
        level : float, default=0.95
        method : {"wald", "profile"}, optional
            By default "profile" for a Firth fit, and otherwise "wald".
        """
        model = self._model
        if self._method(method) == "wald":
            margins = normal_quantile(level) * model.std_errors
            limits = model.coefficients[:, None] + np.outer(margins, [-1, 1])
        else:
            if level not in self._profiles:
                self._profiles[level] = profile_limits(model, level)
            limits = self._profiles[level]
        return pd.DataFrame(model.spread(limits), model.labels, _LIMITS, copy=False)

    def odds_ratios(
        self,
        level: float = 0.95,
        method: Method = None,
        *,
        per: Mapping[str, float] | None = None,
    ) -> pd.DataFrame:
        """The exponentiated estimates and limits, in the columns odds_ratio, lower and upper.

        Parameters
        ----------
        level, method
            As for `conf_int`.
        per : dict, optional
            Units by term: ``{"age": 10}`` gives the odds ratio for ten years.
        """
        encoder = self._model.study.encoder
        if not isinstance(per, Mapping | None):
            raise TypeError("per must be a dict of units by term, such as {'age': 10}.")
        units = np.ones(len(encoder.columns))
        for name, amount in (per or {}).items():
            if not (np.isfinite(amount) and amount):
                raise ValueError(f"per[{name!r}] must be a finite number other than 0.")
            units[columns_named(encoder, name)] = amount
        logs = np.column_stack([self.coef, self.conf_int(level, method)])
        logs *= np.tile(units, len(self.classes) - 1)[:, None]
        logs[:, 1:].sort(axis=1)
        with np.errstate(over="ignore"):
            return pd.DataFrame(np.exp(logs), self._model.labels, ["odds_ratio", *_LIMITS])

    def contrast(self, contrasts: Any, level: float = 0.95) -> pd.DataFrame:
        """Linear combinations of the coefficients, with Wald tests against zero.

        Parameters
        ----------
        contrasts : str, dict, list of these, or array
            ``"age - 2 * weight"``, multipliers by label such as ``{"age": 1, "weight": -2}``, or
            a matrix with one column for each coefficient.
        level : float, default=0.95

        Returns
        -------
        DataFrame
            estimate, std_err, z, p_value, lower and upper.
        """
        matrix, constants, names = hypotheses.read_contrasts(self._model, contrasts)
        estimates, errors = hypotheses.estimate_contrasts(self._model, matrix)
        return _wald_table("estimate", estimates + constants, errors, pd.Index(names), level)

    def marginal_effects(
        self, variables: str | list[str] | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Average marginal effects on the probability, through transforms and interactions.

        A numeric variable gets its slope; a category or a 0/1 variable gets the change from its
        reference level. The average is over the rows used, with their weights and offsets.

        Parameters
        ----------
        variables : str or list of str, optional
            Columns of the data; by default all that the model uses.
        level : float, default=0.95

        Returns
        -------
        DataFrame
            change, effect, std_err, z, p_value, lower and upper, labelled by variable, as in
            ``age`` and ``race[black]``, and by class if there are more than two.
        """
        known = {variable.name: variable for variable in self._model.study.encoder.variables()}
        names = [variables] if isinstance(variables, str) else variables or list(known)
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"The model has no variable {unknown[0]!r}; it has {list(known)}.")
        effects = average_effects(self._model, [known[name] for name in names])
        index = pd.Index([effect.label for effect in effects], name="variable")
        classes = slice(1, 2)
        if len(self.classes) > 2:
            index = pd.MultiIndex.from_product([self.classes, index], names=["class", "variable"])
            classes = slice(None)
        numbers = np.reshape([effect[2:] for effect in effects], (-1, 2, len(self.classes)))
        estimates, errors = numbers[:, :, classes].transpose(1, 2, 0)
        table = _wald_table("effect", estimates.ravel(), errors.ravel(), index, level)
        table.insert(0, "change", [effect.change for effect in effects] * len(estimates))
        return table

    def lr_test(self, other: str | list[str] | LogitResult | None = None) -> ChiSquaredTest:
        """A likelihood-ratio test; for a Firth fit, a penalised one.

        Parameters
        ----------
        other : str, list of str or LogitResult, optional
            Terms to drop, or a nested model fitted to the same rows. By default every term but
            the intercept is dropped.
        """
        model = self._model
        if isinstance(other, LogitResult):
            return hypotheses.nested_test(model, other._model)
        return hypotheses.ratio_test(model, hypotheses.term_columns(model, other))

    def wald_test(self, terms: str | list[str] | None = None) -> ChiSquaredTest:
        """A joint Wald test that `terms` (by default all but the intercept) have no effect.

        It uses the fit's covariance, so it is the test for robust and clustered fits.
        """
        return hypotheses.wald_test(self._model, hypotheses.term_columns(self._model, terms))

    def predict(
        self, data: Any = None, *, offset: Any = None, level: float | None = None
    ) -> pd.Series | pd.DataFrame:
        """The probability of the event, or of each class. A row with a missing value gets NaN.

        Parameters
        ----------
        data : DataFrame, dict or array, optional
            New rows, in the form that was fitted; by default the rows used.
        offset : str, array or float, optional
            Needed if the model's offset was an array; one given by name is read from `data`.
        level : float, optional
            Give confidence limits too, in the columns probability, lower and upper.
        """
        return prediction.predict(self._model, data, offset, level)

    def encode(self, data: Any) -> pd.DataFrame:
        """The model's columns for new rows, without the intercept: what `to_estimator` takes."""
        encoder = self._model.study.encoder
        X, _, complete, index = encoder.encode(data)
        values = np.full((len(index), X.shape[1]), np.nan)
        values[complete] = X
        first = int(encoder.has_intercept)
        return pd.DataFrame(
            values[:, first:], index, encoder.columns[first:] if encoder.has_names else None
        )

    def to_estimator(self) -> LogisticRegression:
        """A fitted `LogisticRegression` over the columns that `encode` gives.

        Its `classes_` are sorted, as scikit-learn expects, whichever of them was the event.
        Aliased columns have a coefficient of zero.
        """
        from logreg_c.stats.deployment import to_estimator  # loads scikit-learn

        return to_estimator(self._model)

    def summary(self, level: float = 0.95, method: Method = None) -> Summary:
        """The fit for reading: print it, show it in a notebook, or call its `to_frame`.

        Parameters
        ----------
        level, method
            As for `conf_int`.
        """
        model = self._model
        facts = summary.data_facts(model) | {
            "Intervals": f"{100 * level:g}% {self._method(method).replace('w', 'W')}",
            "Log-likelihood": f"{self.log_likelihood:.3f}",
            "Deviance": f"{self.deviance:.3f} on {self.df_resid:,} df",
            "Null deviance": f"{self.null_deviance:.3f}",
            "AIC, BIC": f"{self.aic:.2f}, {self.bic:.2f}",
            "Pseudo R-squared": f"{self.pseudo_r2:.4f} (McFadden)",
        }
        columns = [self.coef, self.std_err, self.z, self.p_value, self.conf_int(level, method)]
        table = pd.concat(columns, axis=1)
        return Summary(summary.title(model), facts, table, summary.notes(model))

    def _series(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(self._model.spread(values), self._model.labels, name=name, copy=False)

    def _method(self, method: Method) -> str:
        if method not in (None, "wald", "profile"):
            raise ValueError(f"method must be 'wald' or 'profile', not {method!r}.")
        return method or ("profile" if self._model.firth else "wald")

    @cached_property
    def _ratio_p_values(self) -> Floats:
        columns = np.eye(len(self._model.kept), dtype=bool)[self._model.kept]
        return np.array([hypotheses.ratio_test(self._model, one).p_value for one in columns])


def _wald_table(
    name: str, estimates: Floats, errors: Floats, index: pd.Index, level: float
) -> pd.DataFrame:
    margins = normal_quantile(level) * errors
    with np.errstate(invalid="ignore", divide="ignore"):
        z = estimates / errors
    columns = {name: estimates, "std_err": errors, "z": z, "p_value": 2 * ndtr(-np.abs(z))}
    return pd.DataFrame(
        columns | {"lower": estimates - margins, "upper": estimates + margins}, index
    )
