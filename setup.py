"""Builds the compiled core. Everything else about the package is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCE = Path("src")
KERNELS = SOURCE / "kernels"
WINDOWS = sys.platform == "win32"
# Apple's compiler has no OpenMP of its own: the macOS wheels pass libomp's flags in CFLAGS.
OPENMP = os.environ.get("LOGREG_C_OPENMP") != "0" and sys.platform != "darwin"

# Flags given in CFLAGS, for a sanitizer say, are left in charge.
OPTIMISE = [] if "-O" in os.environ.get("CFLAGS", "") else ["-O3", "-g0"]

# Directives in a file's header would not reach the inline functions of a .pxd.
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "cpow": True,
}


def extension(path: Path) -> Extension:
    """The module that a .pyx becomes: its path under src/ is its name."""
    sources, headers = [path], [KERNELS / "kernels.h"]
    compile_args, link_args = ["/O2", "/std:c11"] if WINDOWS else [*OPTIMISE], []
    if path.stem == "kernels":
        sources += sorted(KERNELS.glob("*.c"))
        headers += KERNELS.glob("*.h")
    if path.stem == "capi":
        headers.append(Path("logreg_c/include/logreg_c.h"))
    if path.stem == "threads" and OPENMP:
        compile_args.append("/openmp" if WINDOWS else "-fopenmp")
        link_args += [] if WINDOWS else ["-fopenmp"]
    return Extension(
        ".".join(path.relative_to(SOURCE).with_suffix("").parts),
        [source.as_posix() for source in sources],
        depends=[header.as_posix() for header in headers],
        include_dirs=[KERNELS.as_posix(), "logreg_c/include"],
        define_macros=[("Py_LIMITED_API", "0x030E0000")],
        extra_compile_args=compile_args,
        extra_link_args=link_args,
        py_limited_api=True,
    )


setup(
    ext_modules=cythonize(
        [extension(path) for path in sorted(SOURCE.rglob("*.pyx"))],
        build_dir="build",
        include_path=[SOURCE.as_posix(), "."],
        compiler_directives=DIRECTIVES,
    ),
    options={"bdist_wheel": {"py_limited_api": "cp314"}, "build_ext": {"parallel": os.cpu_count()}},
)
