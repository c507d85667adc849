"""When the proxy may hand over the bytes that it has received. Each function is told the time."""

from dataclasses import dataclass

from chunkmark.model.network import MIB, Model
from chunkmark.storage import delays

_WINDOW = 1 << 24  # bytes that one connection may have on the wire
_PACED_SECONDS = 0.02  # under a cap, how far one connection may book the wire ahead of the others


@dataclass
class Wire:
    """One direction of the network, which all connections share."""

    delay: float
    bytes_a_second: float
    free_at: float = 0.0
    waivers: int = 0  # while there is one, the delay is not added

    def arrival(self, size: int, now: float) -> float:
        """Book the wire for these bytes, and say when they reach the other end."""
        self.free_at = max(now, self.free_at) + (size / self.bytes_a_second if self.bytes_a_second else 0)
        return self.free_at + (0 if self.waivers else self.delay)

    @property
    def window(self) -> float:
        return self.bytes_a_second * (self.delay + _PACED_SECONDS) if self.bytes_a_second else _WINDOW


class Schedule:
    """When the answers on one connection are due under a model.

    A request goes to the server at once, and its answer is held until the model says that it would have
    come. So the local server's own time is a part of the model's, unless it is the longer of the two.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._round_trip = model.round_trip_ms / 1000
        self._handshake = self._round_trip  # only the connection's first request pays it
        self._wait = 0.0
        self._is_whole = True  # whether the current request has been received whole
        self._sent_at = 0.0  # when the request's bytes so far would have left the client
        self._answered_at = 0.0  # when the answer's bytes so far would have reached it

    def begin(self, now: float, method: str, target: str, byte_range: str) -> None:
        self._sent_at, self._handshake, self._is_whole = now + self._handshake, 0, False
        self._wait = delays.wait_seconds(self._model, method, target, byte_range)

    def upload(self, size: int, not_before: float = 0) -> None:
        self._sent_at = max(self._sent_at + size / (self._model.connection.up * MIB), not_before)

    def end(self, now: float) -> None:
        self._is_whole = True
        self._answered_at = max(self._sent_at, now) + self._wait

    def answer(self, size: int) -> float:
        """When the next bytes from the server are due."""
        if not self._is_whole:  # `100 Continue`, for which the client holds its body back
            self._sent_at += self._round_trip
            return self._sent_at
        self._answered_at += self.download_seconds(size)
        return self._answered_at

    def download_seconds(self, size: int) -> float:
        return size / (self._model.connection.down * MIB)
