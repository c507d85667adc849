"""The proxy's process: a TCP relay that delays, paces and counts.

Under the network `plain`, the whole round trip is added on the way to the server. Bytes in flight overlap, as
on a real wire, so a large body pays the delay once; a PUT that waits for `100 Continue` pays it twice.
Under a model, requests pass at once and each connection's `Schedule` holds the answers back.
"""

import asyncio
import json
import socket
import sys
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import cast

import httptools
import uvloop

from chunkmark.model.network import MIB, Network
from chunkmark.storage.pacing import Schedule, Wire
from chunkmark.storage.request_log import Answer, ConnectionLog, Entry

_BACKLOG = 1024
_HOLD_SECONDS = 0.05  # how often a connection looks whether a hold has ended
_HELD_BYTES = 1 << 21  # under a model, how much of an answer is read ahead of its schedule


@dataclass
class Seen:
    """What has passed on all connections, and a log of the requests while one is asked for."""

    requests: Counter[str] = field(default_factory=Counter)  # by HTTP method
    bytes_up: int = 0
    bytes_down: int = 0
    in_flight: int = 0  # the requests whose answers have not yet been handed over whole
    peak_in_flight: int = 0
    holds: int = 0  # while there is one, nothing is handed over
    log: list[Entry] | None = None


class End(asyncio.Protocol):
    """One of a connection's two sockets. What it receives goes to the peer when it is due."""

    transport: asyncio.Transport
    peer: "End"

    def __init__(self, wire: Wire, seen: Seen, schedule: Schedule | None) -> None:
        self._wire = wire
        self._seen = seen
        self._schedule = schedule
        self._window = _HELD_BYTES if schedule else wire.window
        self._flying: deque[tuple[float, bytes]] = deque()  # empty bytes stand for the end of the stream
        self._flying_bytes = 0
        self._peer_is_full = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.transport.set_write_buffer_limits(high=1 << 22)

    def data_received(self, data: bytes) -> None:
        self._send(data)

    def eof_received(self) -> bool:
        self._send(b"")
        return True  # answers may still be on their way

    def connection_lost(self, exc: Exception | None) -> None:
        self._send(b"")

    def pause_writing(self) -> None:
        self.peer._peer_is_full = True
        self.peer._throttle()

    def resume_writing(self) -> None:
        self.peer._peer_is_full = False
        self.peer._throttle()

    def _due(self, size: int) -> float:
        return 0 if self._schedule else self._wire.arrival(size, time.monotonic())

    def _wait_for_first(self) -> float:
        return self._flying[0][0] - time.monotonic()

    def _send(self, data: bytes) -> None:
        self._flying.append((self._due(len(data)), data))
        self._flying_bytes += len(data)
        if len(self._flying) == 1:
            self._deliver()
        else:
            self._throttle()

    def _deliver(self) -> None:
        if not hasattr(self.peer, "transport"):
            return  # the server has spoken before the client's socket was attached
        while self._flying:
            if (wait := _HOLD_SECONDS if self._seen.holds else self._wait_for_first()) > 0:
                asyncio.get_running_loop().call_later(max(wait, 0.001), self._deliver)
                break
            _, data = self._flying.popleft()
            self._flying_bytes -= len(data)
            if not self.peer.transport.is_closing():
                self._hand_over(data)
        self._throttle()

    def _hand_over(self, data: bytes) -> None:
        if data:
            self.peer.transport.write(data)
        else:
            self.peer.transport.close()

    def _throttle(self) -> None:
        if self.transport.is_closing():
            return
        if self._peer_is_full or self._flying_bytes > self._window:
            self.transport.pause_reading()
        else:
            self.transport.resume_reading()


class ClientEnd(End):
    def __init__(self, wire: Wire, seen: Seen, schedule: Schedule | None) -> None:
        super().__init__(wire, seen, schedule)
        self._log: ConnectionLog | None = None
        self._parser = httptools.HttpRequestParser(self)
        self._target = self._range = b""
        self._answer: Answer | None = None  # the one that the client is waiting for
        self.method = ""  # of the latest request

    def data_received(self, data: bytes) -> None:
        self._seen.bytes_up += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self.transport.abort()  # what cannot be counted must not pass
            return
        if (entries := self._seen.log) is None:
            self._log = None
        else:
            if self._log is None or self._log.entries is not entries:
                self._log = ConnectionLog(entries)
            self._log.sent(data)
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._await(None)
        super().connection_lost(exc)

    def answered(self, data: bytes) -> None:
        if self._log:
            self._log.answered(data)
        if self._answer:
            self._answer.feed(data)
            if self._answer.is_over:
                self._await(None)

    def _await(self, answer: Answer | None) -> None:
        self._seen.in_flight += bool(answer) - bool(self._answer)
        self._seen.peak_in_flight = max(self._seen.peak_in_flight, self._seen.in_flight)
        self._answer = answer

    def on_message_begin(self) -> None:
        self._target = self._range = b""

    def on_url(self, part: bytes) -> None:
        self._target += part

    def on_header(self, name: bytes, value: bytes) -> None:
        if name.lower() in (b"range", b"x-ms-range"):
            self._range = value

    def on_headers_complete(self) -> None:
        method = self.method = self._parser.get_method().decode()
        self._seen.requests[method] += 1
        self._await(Answer(method))
        if self._schedule:
            target, byte_range = self._target.decode("latin-1"), self._range.decode("latin-1")
            self._schedule.begin(time.monotonic(), method, target, byte_range)

    def on_body(self, part: bytes) -> None:
        if self._schedule and not self._wire.waivers:
            is_capped = self._wire.bytes_a_second
            self._schedule.upload(
                len(part), self._wire.arrival(len(part), time.monotonic()) if is_capped else 0
            )

    def on_message_complete(self) -> None:
        if self._schedule:
            self._schedule.end(time.monotonic())


class ServerEnd(End):
    peer: ClientEnd
    _has_booked = False  # whether the first of the held bytes have their turn on the shared wire

    def data_received(self, data: bytes) -> None:
        self._seen.bytes_down += len(data)
        if self.peer.method == "PUT" and data.startswith(b"HTTP/1.1 412 "):
            # MinIO closes the connection after it refuses a conditional upload, but does not say so. A client
            # might send its next upload there, and obstore does not repeat a conditional one.
            data = data.replace(b"\r\n", b"\r\nConnection: close\r\n", 1)
        super().data_received(data)

    def _due(self, size: int) -> float:
        if self._schedule and not self._wire.waivers:
            return self._schedule.answer(size)
        return super()._due(size)

    def _wait_for_first(self) -> float:
        """Under a model, bytes book the shared wire only once they are due, or a slow answer
        would block it.
        """
        wait = super()._wait_for_first()
        due, data = self._flying[0]
        if wait <= 0 and due and self._schedule and self._wire.bytes_a_second and not self._has_booked:
            began = due - self._schedule.download_seconds(len(data))
            self._flying[0] = (self._wire.arrival(len(data), began), data)
            wait = super()._wait_for_first()
            self._has_booked = True
        if wait <= 0:
            self._has_booked = False
        return wait

    def _hand_over(self, data: bytes) -> None:
        self.peer.answered(data)
        super()._hand_over(data)


class Relay:
    def __init__(self, server_port: int, network: Network) -> None:
        self._server = ("127.0.0.1", server_port)
        self._model = network.model
        if self._model:
            down, up = self._model.total
            self._up, self._down = Wire(0, up * MIB), Wire(0, down * MIB)
        else:
            speed = (network.bandwidth_mbps or 0) * 1e6 / 8
            self._up, self._down = Wire(network.latency_ms / 1000, speed), Wire(0, speed)
        self._seen = Seen()

    async def serve(self, front: socket.socket, counts: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        front.listen(_BACKLOG)
        front.setblocking(False)
        async with await asyncio.start_server(self._report, sock=counts):
            while True:
                await self._join((await loop.sock_accept(front))[0])

    async def _join(self, accepted: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        schedule = Schedule(self._model) if self._model else None
        client, server = (
            ClientEnd(self._up, self._seen, schedule),
            ServerEnd(self._down, self._seen, schedule),
        )
        client.peer, server.peer = server, client
        await loop.create_connection(lambda: server, *self._server)
        await loop.connect_accepted_socket(lambda: client, accepted)
        server._deliver()

    async def _report(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Answer each line with the totals so far.

        The line `undelayed` also waives the delay, for work that is only counted. The line `log` starts a
        log of requests, which each later answer includes. Both end with their connection, so a guest that
        dies cannot leave the delay switched off or the log growing. The line `reset` starts the peak of
        requests in flight anew, and `hold` stops all traffic until its connection ends.
        """
        waivers = holds = 0
        log: list[Entry] | None = None
        try:
            async for line in reader:
                if line.strip() == b"undelayed":
                    waivers += 1
                    self._waive(1)
                if line.strip() == b"hold":
                    holds += 1
                    self._seen.holds += 1
                if line.strip() == b"reset":
                    self._seen.peak_in_flight = self._seen.in_flight
                if line.strip() == b"log":
                    log = self._seen.log = []
                answer = vars(self._seen) | {"log": log or []}
                writer.write(json.dumps(answer).encode() + b"\n")
        finally:
            if self._seen.log is log:
                self._seen.log = None
            self._waive(-waivers)
            self._seen.holds -= holds
            writer.close()

    def _waive(self, change: int) -> None:
        self._up.waivers += change
        self._down.waivers += change


if __name__ == "__main__":
    front, counts = (socket.socket(fileno=int(handle)) for handle in sys.argv[1:3])
    network = Network.from_variables(json.loads(sys.argv[4]))
    uvloop.run(Relay(int(sys.argv[3]), network).serve(front, counts))
