"""A fitted model as one self-contained C99 header."""

import re
import textwrap
from collections.abc import Iterable
from string import Template
from typing import Any

import numpy as np
from scipy import sparse

from logreg_c._export.fitted import Fitted, read_fitted

_KEYWORDS = re.compile(
    "auto|break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if|"
    "inline|int|long|register|restrict|return|short|signed|sizeof|static|struct|switch|typedef|"
    "union|unsigned|void|volatile|while|_Bool|_Complex|_Imaginary"
)
# Printable ASCII, less what ends a string, starts an escape, or forms a trigraph or a comment.
_PLAIN_BYTES = frozenset(range(32, 127)) - frozenset(b'"\\?*')
_LONGEST_LITERAL = 4095  # all that C99 promises

_HEADER = """\
/* A logistic regression model, exported by logreg_c. C99 or C++; link with -lm.
 *
 * x holds ${name}_N_FEATURES values, in the order of ${name}_feature_names.
 * ${name}_predict_proba writes ${name}_N_CLASSES probabilities to out.
 * ${name}_predict returns an index into ${name}_class_names.
 * If a score is not finite, as from a NaN in x, they give NaN and -1. Names are UTF-8.
 */
#ifndef LOGREG_C_MODEL_${name}_H
#define LOGREG_C_MODEL_${name}_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#define ${name}_N_FEATURES $n_features
#define ${name}_N_CLASSES $n_classes

#ifdef __GNUC__
#define ${name}_STATIC __attribute__((unused)) static
#else
#define ${name}_STATIC static
#endif

$tables

$score

$predict

#undef ${name}_STATIC
#endif
"""

_DENSE_SCORE = """\
static inline double ${name}_score(const double *x, int k)
{
    const double *coef = ${name}_coef + (size_t)k * ${name}_N_FEATURES;
    /* Four sums, so that each addition need not wait for the last. */
    double a = 0.0, b = 0.0, c = 0.0, d = 0.0;
    long j;
    for (j = 0; j + 4 <= ${name}_N_FEATURES; j += 4) {
        a += coef[j] * x[j];
        b += coef[j + 1] * x[j + 1];
        c += coef[j + 2] * x[j + 2];
        d += coef[j + 3] * x[j + 3];
    }
    for (j = ${name}_N_FEATURES / 4 * 4; j < ${name}_N_FEATURES; j++)
        a += coef[j] * x[j];
    return (a + b) + (c + d) + ${name}_intercept[k];
}"""

_SPARSE_SCORE = """\
static inline double ${name}_score(const double *x, int k)
{
    double sum = 0.0;
    long i;
    for (i = ${name}_start[k]; i < ${name}_start[k + 1]; i++)
        sum += ${name}_coef[i] * x[${name}_column[i]];
    return sum + ${name}_intercept[k];
}"""

# C has no empty arrays.
_CONSTANT_SCORE = """\
static inline double ${name}_score(const double *x, int k)
{
    (void)x;
    return ${name}_intercept[k];
}"""

_TWO_CLASSES = """\
${name}_STATIC inline void ${name}_predict_proba(const double *x, ${offset_then}double *out)
{
    const double score = ${name}_score(x, 0)$plus_offset;
    /* score - score is 0, or NaN if the score is not finite. */
    const double odds = exp(-fabs(score)) + (score - score);
    const double likelier = 1.0 / (1.0 + odds);
    out[score >= 0.0] = likelier;
    out[!(score >= 0.0)] = odds * likelier;
}

${name}_STATIC inline int ${name}_predict(const double *x$then_offset)
{
    const double score = ${name}_score(x, 0)$plus_offset;
    if (!isfinite(score))
        return -1;
    return score >= 0.0;
}"""

_MANY_CLASSES = """\
${name}_STATIC inline void ${name}_predict_proba(const double *x, ${offset_then}double *out)
{
    double top = -HUGE_VAL, total = 0.0;
    int k;
    for (k = 0; k < ${name}_N_CLASSES; k++) {
        out[k] = ${name}_score(x, k)$plus_offset;
        total += out[k] - out[k]; /* 0, or NaN if the score is not finite */
        if (out[k] > top)
            top = out[k];
    }
    for (k = 0; k < ${name}_N_CLASSES; k++) {
        out[k] = exp(out[k] - top);
        total += out[k];
    }
    for (k = 0; k < ${name}_N_CLASSES; k++)
        out[k] /= total;
}

${name}_STATIC inline int ${name}_predict(const double *x$then_offset)
{
    double top = -HUGE_VAL;
    int k, best = 0;
    for (k = 0; k < ${name}_N_CLASSES; k++) {
        const double score = ${name}_score(x, k)$plus_offset;
        if (!isfinite(score))
            return -1;
        if (score > top) {
            top = score;
            best = k;
        }
    }
    return best;
}"""


def render(model: Any, name: str) -> str:
    """The header's text. Users' names appear in it only as escaped literals."""
    is_identifier = isinstance(name, str) and name.isascii() and name.isidentifier()
    if not is_identifier or _KEYWORDS.fullmatch(name):
        raise ValueError(
            f"name must be a C identifier (ASCII letters, digits and underscores; no digit first; "
            f"not a keyword), but is {name!r}."
        )
    fitted = read_fitted(model)
    n_features = fitted.coef.shape[1]
    feature_names = fitted.feature_names
    if feature_names is None:
        feature_names = np.array([f"x{j}" for j in range(n_features)])
    coef_tables, score = _coefficients(fitted, name, sparse.issparse(model.coef_))
    tables = [
        *_name_tables(name, "feature", feature_names),
        *_name_tables(name, "class", fitted.classes),
        _table(f"static const double {name}_intercept", fitted.intercept.tolist()),
        *coef_tables,
    ]
    return Template(_HEADER).substitute(
        name=name,
        n_features=n_features,
        n_classes=len(fitted.classes),
        tables="\n".join(tables),
        score=Template(score).substitute(name=name),
        predict=_predict_functions(fitted, name),
    )


def _coefficients(fitted: Fitted, name: str, sparsified: bool) -> tuple[list[str], str]:
    """The coefficients' tables, and the template of the function that reads them."""
    coef = fitted.coef
    declaration = f"static const double {name}_coef"
    # A non-zero takes 12 bytes with its column, against 8 in a dense table.
    if not sparsified and 12 * np.count_nonzero(coef) >= 8 * coef.size:
        return [_table(declaration, coef.ravel().tolist())], _DENSE_SCORE
    rows = sparse.csr_array(coef)
    if rows.nnz == 0:
        return [], _CONSTANT_SCORE
    tables = [
        _table(f"static const long {name}_start", rows.indptr.tolist()),
        _table(f"static const uint_least32_t {name}_column", rows.indices.tolist()),
        _table(declaration, rows.data.tolist()),
    ]
    return tables, _SPARSE_SCORE


def _predict_functions(fitted: Fitted, name: str) -> str:
    if len(fitted.classes) == 2:
        template, parameter, term = _TWO_CLASSES, "double offset", "offset"
    else:
        template, parameter, term = _MANY_CLASSES, "const double *offset", "offset[k]"
    offset = {
        "offset_then": f"{parameter}, ",
        "then_offset": f", {parameter}",
        "plus_offset": f" + {term}",
    }
    return Template(template).substitute(
        offset if fitted.uses_offset else dict.fromkeys(offset, ""), name=name
    )


def _table(declaration: str, items: list[Any], per_line: int = 4) -> str:
    """An array definition. Python prints a float with just the digits that restore its bits."""
    lines = (", ".join(map(str, items[i : i + per_line])) for i in range(0, len(items), per_line))
    body = textwrap.indent(",\n".join(lines), "    ")
    return f"{declaration}[{len(items)}] = {{\n{body}\n}};"


def _name_tables(name: str, kind: str, labels: Iterable[Any]) -> list[str]:
    tables, entries = [], []
    for index, label in enumerate(labels):
        text = label if isinstance(label, bytes) else str(label).encode(errors="backslashreplace")
        if len(text) < _LONGEST_LITERAL:
            # An octal escape ends after three digits; a hex one would swallow what follows.
            escaped = "".join(chr(b) if b in _PLAIN_BYTES else f"\\{b:03o}" for b in text)
            entries.append(f'"{escaped}"')
        else:
            entries.append(f"{name}_{kind}_name_{index}")
            characters = [f"'\\{b:03o}'" for b in text + b"\0"]
            tables.append(_table(f"static const char {entries[-1]}", characters, per_line=12))
    return [*tables, _table(f"{name}_STATIC const char *const {name}_{kind}_names", entries)]
