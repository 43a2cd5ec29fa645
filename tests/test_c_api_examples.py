"""The header compiles strictly, and the examples build and run against the package as installed."""

import ctypes
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from c_api import HEADER, table
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification

from logreg_c import LogisticRegression

EXAMPLES = Path(__file__).parents[1] / "examples"
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
INCLUDES = ["-isystem", sysconfig.get_path("include"), "-I", HEADER.parent]
X, y = make_classification(80, 8, random_state=0)
y = y.astype(np.int32)


def has_shared_libpython():
    """LDLIBRARY does not tell: conda's Python names a static library, and ships a shared one."""
    directory, version = sysconfig.get_config_vars("LIBDIR", "LDVERSION")
    return any(Path(directory, f"libpython{version}.{end}").exists() for end in ("so", "dylib"))


def copy_of(example, tmp_path):
    return Path(shutil.copytree(EXAMPLES / example, tmp_path / example))


def build_and_import(directory, name):
    # Optimising the examples would only slow the tests.
    environment = os.environ | {"CFLAGS": "-O0"}
    command = [sys.executable, "setup.py", "build_ext", "--inplace"]
    subprocess.run(command, cwd=directory, env=environment, check=True)
    path = directory / (name + sysconfig.get_config_var("EXT_SUFFIX"))
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize(
    "compiler", ["gcc -xc -std=c99", "clang -xc -std=c99", "g++ -xc++ -std=c++11"]
)
def test_header_is_strict_c99_and_cpp(compiler):
    if sys.platform == "win32" or not shutil.which(compiler.split()[0]):
        pytest.skip("no such compiler")
    command = [*compiler.split(), *STRICT, *INCLUDES, "-fsyntax-only", "-"]
    subprocess.run(command, input=b"#include <logreg_c.h>\n#include <logreg_c.h>\n", check=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs cc")
def test_the_first_fit_in_the_manual(tmp_path):
    page = (EXAMPLES.parent / "docs" / "embedding.md").read_text(encoding="utf-8")
    source = re.search(r"```c\n(.*?)```", page, re.DOTALL)[1]
    command = ["cc", *STRICT, *INCLUDES, "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "fit.so"]
    subprocess.run(command, input=source, text=True, check=True)
    out = np.empty((3, 2))
    assert ctypes.CDLL(tmp_path / "fit.so").train(ctypes.byref(table), out.ctypes) == 0
    rows = [[1, 0], [0, 2], [3, 1]]
    assert_allclose(out, LogisticRegression(C=10).fit(rows, [1, 0, 1]).predict_proba(rows))


def test_the_pxd_declares_all_that_the_header_does():
    code = re.sub(r"/\*.*?\*/", "", HEADER.read_text(), flags=re.DOTALL)
    names = set(re.findall(r"\b(?:logreg_c|LOGREG_C)_\w+", code)) - {"LOGREG_C_H"}
    declared = re.findall(r"\w+", (HEADER.parents[1] / "capi.pxd").read_text())
    assert names - set(declared) == set()


def test_c_extension(tmp_path):
    lasso = build_and_import(copy_of("c_extension", tmp_path), "lasso")
    kept = np.flatnonzero(LogisticRegression(C=0.3, l1_ratio=1).fit(X, y).coef_).tolist()
    assert 0 < len(kept) < X.shape[1]
    assert lasso.select(X, y, 0.3) == kept
    with pytest.raises(ValueError, match="X contains NaN"):
        lasso.select(X * np.nan, y, 0.3)


def test_code_built_for_another_version_fails_at_import(tmp_path):
    directory = copy_of("c_extension", tmp_path)
    other = re.sub(r"(define LOGREG_C_API_VERSION) \d+", r"\1 0", HEADER.read_text())
    source = directory / "lasso.c"
    source.write_text(source.read_text().replace("#include <logreg_c.h>", other))
    with pytest.raises(ImportError, match=r"compiled for version 0 .* has version 1; compile it"):
        build_and_import(directory, "lasso")


def test_cython_module(tmp_path):
    rolling = build_and_import(copy_of("cython_module", tmp_path), "rolling")
    expected = [
        LogisticRegression().fit(X[i - 60 : i], y[i - 60 : i]).predict_proba(X[[i]])[0]
        for i in range(60, 80)
    ]
    assert_allclose(rolling.forecast(X, y, 60), expected, atol=1e-7)
    with pytest.raises(RuntimeError, match="y must be from 0 to 1"):
        rolling.forecast(X, y + 1, 60)


@pytest.mark.skipif(
    sys.platform == "win32" or not has_shared_libpython(),
    reason="needs POSIX threads and a shared libpython",
)
def test_program_that_embeds_the_interpreter(tmp_path):
    directory = copy_of("embedded", tmp_path)
    activated = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    subprocess.run(
        ["make", "CFLAGS=-std=c99 -Wall -Werror"], cwd=directory, env=activated, check=True
    )
    printed = subprocess.check_output([directory / "train"], env=activated, text=True, timeout=60)

    source = (directory / "train.c").read_text()
    hours = np.array(re.findall(r"{(\d), (\d)},", source), float)
    passed = re.search(r"passed\[N_ROWS\] = {(.*)}", source)[1].split(", ")
    for line, C in zip(printed.splitlines(), [0.1, 1, 10], strict=True):
        fitted = LogisticRegression(C=C).fit(hours, passed)
        expected = [C, *fitted.coef_[0], *fitted.intercept_, fitted.predict_proba([[5, 8]])[0, 1]]
        assert_array_equal(np.array(re.findall(r"-?\d[\d.e-]*", line), float), expected)
