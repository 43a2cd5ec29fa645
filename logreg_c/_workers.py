"""Worker threads that Ctrl-C cannot deadlock.

An exception from a signal handler can leave a lock inside `threading` or `concurrent.futures` held
for ever. So the calling thread shares only primitives whose every operation is one C call.
"""

import _thread
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

from logreg_c._core.threads import thread_limit


class Workers:
    """Runs one batch of work, which must end soon after `abandoned` becomes true."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.abandoned = False

    def map[Item, Done](self, work: Callable[[Item], Done], items: Sequence[Item]) -> list[Done]:
        """The results in order, or the first error, once no work is running.

        A second Ctrl-C ends that wait, as a way out of a scorer that never returns.
        """
        if self.count == 1:
            return [work(item) for item in items]
        openmp = ThreadpoolController().select(user_api="openmp")
        threads_each, config = max(1, thread_limit() // self.count), get_config()
        untaken = iter(range(len(items)))
        results: dict[int, Done] = {}
        errors: list[BaseException] = []
        ended: SimpleQueue[None] = SimpleQueue()

        def serve(busy: _thread.LockType) -> None:
            try:
                with busy, openmp.limit(limits=threads_each), config_context(**config):
                    while not self.abandoned and (index := next(untaken, None)) is not None:
                        results[index] = work(items[index])
            except BaseException as error:
                if not self.abandoned:
                    errors.append(error)
                self.abandoned = True
            finally:
                ended.put(None)

        locks = [_thread.allocate_lock() for _ in range(self.count)]
        try:
            for busy in locks:
                _thread.start_new_thread(serve, (busy,))
            running = self.count
            while running:
                with suppress(Empty):
                    ended.get(timeout=0.05)  # A wait with no timeout can sleep through Ctrl-C.
                    running -= 1
            if errors:
                raise errors[0]
            return [results[index] for index in range(len(items))]
        finally:
            self.abandoned = True
            errors.clear()  # Their tracebacks lead back here, and the cycle would hold the data.
            for busy in locks:  # A worker that has yet to take its lock will take no work.
                with busy:
                    pass
