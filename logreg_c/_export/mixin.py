"""The export methods that the estimators share."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from logreg_c._export import c_header, model_file, to_sklearn

if TYPE_CHECKING:
    from sklearn.linear_model import LogisticRegression as SklearnLogisticRegression


class ExportMixin:
    """Gives a fitted estimator `save`, `to_c` and `to_sklearn`."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as versioned JSON, which `logreg_c.load` reads back exactly.

        Parameters
        ----------
        path : str or path-like
            The file to write. If saving fails, a file already there is left whole.

        Raises
        ------
        TypeError
            If a parameter is code, such as a scorer function: the file holds data only.
        """
        model_file.save(self, path)

    def to_c(self, name: str) -> str:
        """Return a C99 header that scores one row, needs only libm and allocates nothing.

        It defines ``void <name>_predict_proba(const double *x, double *out)``,
        ``int <name>_predict(const double *x)``, ``<name>_feature_names`` and
        ``<name>_class_names``. If the model was fitted with an offset, both functions take
        it after ``x``.

        Parameters
        ----------
        name : str
            A C identifier, the prefix of everything that the header defines.

        Returns
        -------
        str
            The header's text, in ASCII. It is valid C++ too.
        """
        return c_header.render(self, name)

    def to_sklearn(self) -> SklearnLogisticRegression:
        """Return a fitted scikit-learn estimator with the same probabilities.

        Use it for tools that know only scikit-learn's class, such as skl2onnx.

        Returns
        -------
        sklearn.linear_model.LogisticRegression
            It holds a dense copy of the coefficients.

        Raises
        ------
        ValueError
            If the model was fitted with an offset, which scikit-learn cannot take.
        """
        return to_sklearn.convert(self)
