"""A pool of live workers, of which only one runs at a time."""

from collections.abc import Callable, Hashable

from chunkmark.runner.worker import Worker


class WorkerPool:
    """Each worker has a slot, such as "before" or "after", and stays alive between its turns.

    The workers that wait are paused with all their children. Being idle is not enough: tensorstore 0.1.58
    spins a thread, and an idle Dask cluster keeps sending heartbeats.
    """

    def __init__(self) -> None:
        self._slots: dict[Hashable, tuple[object, Worker]] = {}

    def get(self, slot: Hashable, start: Callable[[], Worker], purpose: object = None) -> Worker:
        """The worker of a slot. One that was started for another `purpose` is replaced first."""
        if slot in self._slots and self._slots[slot][0] != purpose:
            self._slots.pop(slot)[1].close()
        if slot not in self._slots:
            self._slots[slot] = purpose, start()
        return self._slots[slot][1]

    def give_turn(self, worker: Worker) -> Worker:
        """Pause every other worker. This one resumes with its next request."""
        for _, other in self._slots.values():
            if other is not worker:
                other.pause()
        return worker

    def close(self) -> None:
        while self._slots:
            self._slots.popitem()[1][1].close()
