"""Ways for a fitted model to leave the process: a JSON file, a C header, scikit-learn."""

from logreg_c._export.mixin import ExportMixin
from logreg_c._export.model_file import load

__all__ = ["ExportMixin", "load"]
