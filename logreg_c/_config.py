"""Report how the package runs on this machine."""

import platform
from importlib.metadata import version

from logreg_c import __version__
from logreg_c._core.kernels import instruction_set, instruction_sets
from logreg_c._core.threads import has_openmp, thread_limit


def show_config() -> None:
    """Print the instruction set in use, the number of threads, and the versions that matter."""
    facts = {
        "logreg_c": __version__,
        "instruction set": f"{instruction_set()} (available: {', '.join(instruction_sets())})",
        "threads": f"{thread_limit()} ({'OpenMP' if has_openmp() else 'built without OpenMP'})",
        "platform": platform.platform(),
        "python": platform.python_version(),
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
    }
    for name, value in facts.items():
        print(f"{name + ':':<17}{value}")
