"""The JSON model file: its layout, atomic writing and checked reading."""

from __future__ import annotations

import json
import os
import shutil
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any

import logreg_c
from logreg_c._export.fitted import read_fitted
from logreg_c._export.json_values import decode, encode

if TYPE_CHECKING:
    from logreg_c import LogisticRegression, LogisticRegressionCV

FORMAT = "logreg_c model"
VERSION = 1
_ESTIMATORS = ("LogisticRegressionCV", "LogisticRegression")
_REQUIRED_ATTRIBUTES = ("classes_", "coef_", "intercept_", "n_features_in_", "uses_offset_")
# What Python, NumPy and SciPy raise when handed values of the wrong kind.
_MALFORMED = (ValueError, TypeError, LookupError, ArithmeticError, RecursionError, MemoryError)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model's parameters and fitted attributes."""
    fitted = read_fitted(model)
    estimator = next(name for name in _ESTIMATORS if isinstance(model, getattr(logreg_c, name)))
    # A subclass is saved as our class, since loading never imports what a file names.
    parameters = {name: getattr(model, name) for name in _parameter_names(estimator)}
    attributes = {name: value for name, value in vars(model).items() if _is_fitted_name(name)}
    # A model that was assembled by hand may lack these.
    attributes |= {"n_features_in_": fitted.coef.shape[1], "uses_offset_": fitted.uses_offset}
    text = (
        f'{{\n "format": "{FORMAT}",\n "version": {VERSION},\n "estimator": "{estimator}",\n'
        f' "parameters": {_section(parameters)},\n "attributes": {_section(attributes)}\n}}\n'
    )
    _write_atomically(Path(path).resolve(), text)


def load(path: str | os.PathLike[str]) -> LogisticRegression | LogisticRegressionCV:
    """Read a model that ``model.save`` wrote. Nothing in the file is run as code.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    LogisticRegression or LogisticRegressionCV
        The fitted model. It predicts bit for bit as the saved one did.

    Raises
    ------
    ValueError
        If the file is truncated, inconsistent, not a model, or in a newer format.
    """
    content = Path(path).read_bytes()
    try:
        return _build(_parse(content))
    except _MALFORMED as error:
        raise ValueError(f"Cannot load {os.fspath(path)!r}: {error}") from error


def _parameter_names(estimator: str) -> list[str]:
    return list(getattr(logreg_c, estimator)().get_params())


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _section(values: dict[str, Any]) -> str:
    """A JSON object with one entry a line, so that files can be read and compared."""
    lines = []
    for name, value in sorted(values.items()):
        try:
            lines.append(f"  {json.dumps(name)}: {json.dumps(encode(value), allow_nan=False)}")
        except TypeError as error:
            remedy = (
                "Use pickle for such a model."
                if _is_fitted_name(name)
                else f"Predictions do not need it: call set_params({name}=None) first."
            )
            raise TypeError(f"Cannot save {name}: {error}. {remedy}") from None
    return "{\n" + ",\n".join(lines) + "\n }"


def _write_atomically(path: Path, text: str) -> None:
    if path.exists() and not path.is_file():
        raise ValueError(f"Cannot save to {str(path)!r}: it is not a regular file.")
    # Not from `tempfile`, whose files ignore the umask and are readable by their owner alone.
    partial = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with partial.open("xb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            file.write(text.encode("ascii"))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def _parse(content: bytes) -> dict[str, Any]:
    try:
        document = json.loads(content)
    except ValueError as error:
        raise ValueError(f"it is truncated, or is not JSON ({error}).") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("it is not a logreg_c model file.")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"its format version, {version!r}, is not valid.")
    if version > VERSION:
        raise ValueError(
            f"its format, version {version}, is newer than this logreg_c reads "
            f"(version {VERSION}). Upgrade logreg_c."
        )
    return document


def _build(document: dict[str, Any]) -> Any:
    estimator = document.get("estimator")
    if estimator not in _ESTIMATORS:
        raise ValueError(f"it holds an unknown estimator, {estimator!r}.")
    parameters = _read_section(document, "parameters")
    if unknown := sorted(parameters.keys() - _parameter_names(estimator)):
        raise ValueError(f"it has unknown parameters {unknown}; a newer logreg_c may know them.")
    model = getattr(logreg_c, estimator)(**parameters)

    attributes = _read_section(document, "attributes")
    if missing := [name for name in _REQUIRED_ATTRIBUTES if name not in attributes]:
        raise ValueError(f"it lacks the attributes {missing}.")
    for name, value in attributes.items():
        if not _is_fitted_name(name) or hasattr(type(model), name):
            raise ValueError(f"{name!r} is not a fitted attribute.")
        setattr(model, name, value)
    read_fitted(model)
    return model


def _read_section(document: dict[str, Any], section: str) -> dict[str, Any]:
    nodes = document.get(section)
    if not isinstance(nodes, dict):
        raise ValueError(f"it lacks its {section}.")
    values = {}
    for name, node in nodes.items():
        try:
            values[name] = decode(node)
        except _MALFORMED as error:
            raise ValueError(f"{name} is malformed: {error}.") from error
    return values
