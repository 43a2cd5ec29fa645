"""What `verbose` prints."""

import sys
import threading
import time

from logreg_c._core.fit import CONVERGED, Result

_SECONDS_BETWEEN_LINES = 0.5
_BAR_WIDTH = 30


class IterationLog:
    """A callback that prints the objective now and then, or always if `verbose` is over 1."""

    def __init__(self, verbose: int) -> None:
        self._pause = 0.0 if verbose > 1 else _SECONDS_BETWEEN_LINES
        self._started = self._due = time.monotonic()

    def __call__(self, iteration: int, objective: float) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + self._pause
            self._print(f"iteration {iteration}", objective)

    def finish(self, result: Result) -> None:
        outcome = "converged" if result.status == CONVERGED else "stopped"
        self._print(
            f"{result.solver} {outcome} after {result.n_iter} iterations", result.loss_curve[-1]
        )

    def _print(self, event: str, objective: float) -> None:
        seconds = time.monotonic() - self._started
        print(f"[{seconds:7.2f} s] {event}: objective {objective:.10g}", flush=True)


class ProgressBar:
    """Counts fits on standard error, from any thread. It prints nothing unless `shown`."""

    def __init__(self, total: int, shown: bool) -> None:
        self._total, self._shown = total, shown
        self._done = 0
        self._started = self._due = time.monotonic()
        self._lock = threading.Lock()

    def advance(self) -> None:
        if not self._shown:
            return
        with self._lock:
            self._done += 1
            now, finished = time.monotonic(), self._done == self._total
            if finished or now >= self._due:
                self._due = now + 0.1
                bar = "#" * (_BAR_WIDTH * self._done // self._total)
                count = f"{self._done}/{self._total} fits, {now - self._started:.1f} s"
                end = "\n" if finished else ""
                print(f"\r[{bar:<{_BAR_WIDTH}}] {count}", end=end, file=sys.stderr, flush=True)
