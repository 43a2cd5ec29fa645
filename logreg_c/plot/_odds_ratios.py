"""A forest plot of odds ratios."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import NDArray

from logreg_c.plot import _style


def odds_ratios(result: Any, ax: Axes | None = None, *, level: float | None = None) -> Axes:
    """Draw each term's odds ratio and confidence interval, on a logarithmic axis.

    The intercept is left out. An arrow marks an interval with no end, and a term with no finite
    estimate says so.

    Parameters
    ----------
    result : LogitResult or DataFrame
        What ``logreg_c.logit`` returns, or a table from its ``odds_ratios`` method, to draw
        chosen rows, units or intervals.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.
    level : float, optional
        The confidence level, 0.95 by default. For a table, it only labels the axis.

    Returns
    -------
    matplotlib.axes.Axes
    """
    table = result
    if hasattr(result, "odds_ratios"):
        level = 0.95 if level is None else level
        table = result.odds_ratios(level=level)
    if not {"odds_ratio", "lower", "upper"} <= set(getattr(table, "columns", ())):
        raise TypeError(
            "Expected the result of logreg_c.logit, or a table with the columns odds_ratio, "
            f"lower and upper, not this {type(result).__name__}."
        )
    table = table[table.index.get_level_values(-1) != "Intercept"]
    if table.empty:
        raise ValueError("The model has no term to draw besides the intercept.")
    numbers = table[["odds_ratio", "lower", "upper"]].to_numpy(dtype=np.float64)
    drawable = np.isfinite(numbers) & (numbers > 0)
    left, right = _limits(numbers[drawable])
    names = [": ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in table.index]
    descriptions = [_describe(*row) for row in numbers]

    text_inches = 0.08 * (max(map(len, names)) + max(map(len, descriptions)))
    ax = _style.axes(ax, inches=(4.0 + text_inches, 1.0 + 0.32 * len(table)))
    ax.set(xscale="log", xlim=(left, right), ylim=(len(table) - 0.4, -0.6))
    ax.axvline(1, **_style.GUIDE)
    rows = np.arange(len(table))
    classes, groups = _groups(table.index)
    for group, colour in enumerate(_style.colours(len(classes))):
        mine = groups == group
        estimate, lower, upper = numbers[mine].T
        ends = np.clip([lower, upper], left, right)
        ax.hlines(rows[mine], *ends, color=colour, linewidth=1.8)
        for marker, positions, shown in (
            ("s", estimate, drawable[mine, 0]),
            ("<", ends[0], lower == 0),
            (">", ends[1], upper == np.inf),
        ):
            ax.plot(positions[shown], rows[mine][shown], marker, color=colour, ms=5, clip_on=False)

    ax.set_yticks(rows, names, **_style.PLAIN_TEXT)
    ax.tick_params(axis="y", length=0)
    for row, text in zip(rows, descriptions):
        ax.annotate(text, (1.03, row), xycoords=("axes fraction", "data"), va="center", size=9)
    _set_ratio_ticks(ax, right / left)
    interval = "confidence interval" if level is None else f"{100 * level:g}% confidence interval"
    _style.label_axes(ax, f"odds ratio, with {interval}", "")
    return ax


def _groups(index: Any) -> tuple[list[Any], NDArray[np.intp]]:
    """The outcome classes, and the class of each row."""
    if index.nlevels == 1:
        return [None], np.zeros(len(index), dtype=np.intp)
    groups, classes = index.get_level_values(0).factorize()
    return list(classes), groups


def _limits(ratios: NDArray[np.float64]) -> tuple[float, float]:
    """A range that holds 1 and the ratios, and whose width float64 can hold too."""
    logs = np.clip(np.log(np.append(ratios, 1.0)), -200, 200)
    margin = 0.07 * np.ptp(logs) or 1.0
    return np.exp(logs.min() - margin), np.exp(logs.max() + margin)


def _set_ratio_ticks(ax: Axes, span: float) -> None:
    """Readers expect 0.5, 1 and 2 here, not powers of ten."""
    if span < 6:
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if span < 500 else (1,)))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:.10g}"))


def _describe(estimate: float, lower: float, upper: float) -> str:
    if not 0 < estimate < np.inf:
        return "no finite estimate"
    if np.isnan(lower) or np.isnan(upper):
        return f"{estimate:.3g} (no interval)"
    # A ratio per dollar may be 1.00002: show the digits that tell its limits apart.
    width = (upper - lower) / estimate
    digits = int(np.clip(2 - np.floor(np.log10(width)), 3, 12)) if 0 < width < 1 else 3
    shown = [f"{value:#.{digits}g}".rstrip(".") for value in (estimate, lower, upper)]
    return "{} ({} to {})".format(*shown)
