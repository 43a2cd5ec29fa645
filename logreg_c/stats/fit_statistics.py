"""The part of a result that describes the model as a whole."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from logreg_c.stats import diagnostics, hypotheses
from logreg_c.stats.information import invert_information
from logreg_c.stats.model import Model


class FitStatistics:
    """Likelihoods, information criteria and diagnostics; a base of `LogitResult`."""

    _model: Model

    @property
    def n_obs(self) -> int:
        """The number of rows used, each counted as often as its weight says."""
        return self._model.sample.n_observations

    @property
    def n_dropped(self) -> int:
        """The number of rows dropped for missing values."""
        return self._model.study.n_missing

    @property
    def df_resid(self) -> int:
        """The residual degrees of freedom."""
        return self.n_obs * (self._model.sample.n_classes - 1) - self._model.n_parameters

    @property
    def log_likelihood(self) -> float:
        """The log-likelihood at the estimates, without Firth's penalty."""
        return self._value + diagnostics.log_binomial_coefficients(self._model.sample)

    @property
    def penalized_log_likelihood(self) -> float:
        """What the fit maximised: `log_likelihood`, plus the penalty if it is a Firth fit."""
        return self.log_likelihood - self._value + self._model.likelihood.optimum.value

    @property
    def null_log_likelihood(self) -> float:
        """The log-likelihood of the intercept alone, with the same offset and weights."""
        return self.log_likelihood - self._value + self._null_value

    @property
    def deviance(self) -> float:
        """Twice the log-likelihood's shortfall from a model that fits every row."""
        return 2 * (diagnostics.saturated_value(self._model.sample) - self._value)

    @property
    def null_deviance(self) -> float:
        """The deviance of the intercept alone, with the same offset and weights."""
        return self.deviance + 2 * (self._value - self._null_value)

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * self._model.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, for `n_obs` observations."""
        return float(np.log(self.n_obs)) * self._model.n_parameters - 2 * self.log_likelihood

    @property
    def pseudo_r2(self) -> float:
        """McFadden's pseudo R-squared. Grouping rows into trials does not change it."""
        return 1 - self._value / self._null_value

    def residuals(self, kind: str = "deviance") -> pd.Series | pd.DataFrame:
        """The residuals of the rows used. A weighted row has the residual of one of its repeats.

        Parameters
        ----------
        kind : {"deviance", "pearson", "response"}
            With more than two classes, deviance residuals have no sign, and the others have one
            column a class.
        """
        model = self._model
        values: Any = diagnostics.residuals(model.sample, model.fitted, kind)
        if values.ndim == 2 and model.sample.n_classes > 2:
            return pd.DataFrame(values, model.study.row_labels, model.study.outcome.classes)
        return pd.Series(
            values if values.ndim == 1 else values[:, 1], model.study.row_labels, name=kind
        )

    @cached_property
    def leverage(self) -> pd.Series:
        """The hat value of each row used. A weighted row has that of one of its repeats."""
        model = self._model
        if model.firth:
            factor = invert_information(model.sample, model.coefficients).factor
        else:
            factor = model.likelihood.inverse.factor
        values = diagnostics.leverages(model.sample, model.fitted, factor)
        return pd.Series(values, model.study.row_labels, name="leverage")

    @cached_property
    def _value(self) -> float:
        model = self._model
        if model.firth:
            return hypotheses.value_at(model.sample, model.coefficients)
        return model.likelihood.optimum.value

    @cached_property
    def _null_value(self) -> float:
        sample = self._model.sample
        return hypotheses.ordinary_maximum(
            sample, np.arange(sample.X.shape[1]) < sample.has_intercept
        )[0]
