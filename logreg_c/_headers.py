"""Where compilers find the C API."""

from pathlib import Path


def get_include() -> str:
    """Return the directory that holds ``logreg_c.h``, for a compiler's include path."""
    return str(Path(__file__).with_name("include"))
