"""The proxy's process: a TCP relay that delays, paces and counts.

The whole round trip is added on the way to the server. Bytes in flight overlap, as on a real wire, so a
large body pays the delay once; a PUT that waits for `100 Continue` pays it twice. Opening a connection
is free. Answers are parsed only while a guest asks for a log, which keeps the relay cheap for timings.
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

from chunkmark.storage.request_log import ConnectionLog, Entry

_WINDOW = 1 << 24  # bytes that one connection may have on the wire
_PACED_SECONDS = 0.02  # under a cap, how far one connection may book the wire ahead of the others
_BACKLOG = 1024


@dataclass
class Wire:
    """One direction of the network, which all connections share."""

    delay: float
    bytes_a_second: float
    free_at: float = 0.0
    carried: int = 0
    waivers: int = 0  # while there is one, the delay is not added

    def arrival(self, size: int, now: float) -> float:
        """Book the wire for these bytes, and say when they reach the other end."""
        self.carried += size
        self.free_at = max(now, self.free_at) + (size / self.bytes_a_second if self.bytes_a_second else 0)
        return self.free_at + (0 if self.waivers else self.delay)

    @property
    def window(self) -> float:
        return self.bytes_a_second * (self.delay + _PACED_SECONDS) if self.bytes_a_second else _WINDOW


class End(asyncio.Protocol):
    """One of a connection's two sockets. What it receives crosses its wire to the peer."""

    transport: asyncio.Transport
    peer: "End"

    def __init__(self, wire: Wire) -> None:
        self._wire = wire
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

    def _send(self, data: bytes) -> None:
        self._flying.append((self._wire.arrival(len(data), time.monotonic()), data))
        self._flying_bytes += len(data)
        if len(self._flying) == 1:
            self._deliver()
        else:
            self._throttle()

    def _deliver(self) -> None:
        if not hasattr(self.peer, "transport"):
            return  # the server has spoken before the client's socket was attached
        while self._flying:
            if (wait := self._flying[0][0] - time.monotonic()) > 0:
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
        if self._peer_is_full or self._flying_bytes > self._wire.window:
            self.transport.pause_reading()
        else:
            self.transport.resume_reading()


@dataclass
class Seen:
    """What all connections have sent: requests by HTTP method, and a log of them while one is asked for."""

    requests: Counter[str] = field(default_factory=Counter)
    log: list[Entry] | None = None


class ClientEnd(End):
    def __init__(self, wire: Wire, seen: Seen) -> None:
        super().__init__(wire)
        self._seen = seen
        self.log: ConnectionLog | None = None
        self._parser = httptools.HttpRequestParser(self)

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self.transport.abort()  # what cannot be counted must not pass
            return
        if (entries := self._seen.log) is None:
            self.log = None
        else:
            if self.log is None or self.log.entries is not entries:
                self.log = ConnectionLog(entries)
            self.log.sent(data)
        super().data_received(data)

    def on_headers_complete(self) -> None:
        self._seen.requests[self._parser.get_method().decode()] += 1


class ServerEnd(End):
    peer: ClientEnd

    def _hand_over(self, data: bytes) -> None:
        if self.peer.log:
            self.peer.log.answered(data)
        super()._hand_over(data)


class Relay:
    def __init__(self, server_port: int, latency_ms: float, bandwidth_mbps: float) -> None:
        self._server = ("127.0.0.1", server_port)
        self._up = Wire(latency_ms / 1000, bandwidth_mbps * 1e6 / 8)
        self._down = Wire(0, bandwidth_mbps * 1e6 / 8)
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
        client, server = ClientEnd(self._up, self._seen), ServerEnd(self._down)
        client.peer, server.peer = server, client
        await loop.create_connection(lambda: server, *self._server)
        await loop.connect_accepted_socket(lambda: client, accepted)
        server._deliver()

    async def _report(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Answer each line with the totals so far.

        The line `undelayed` also waives the delay, for work that is only counted. The line `log` starts a
        log of requests, which each later answer includes. Both end with their connection, so a guest that
        dies cannot leave the delay switched off or the log growing.
        """
        waivers = 0
        log: list[Entry] | None = None
        try:
            async for line in reader:
                if line.strip() == b"undelayed":
                    waivers += 1
                    self._up.waivers += 1
                if line.strip() == b"log":
                    log = self._seen.log = []
                carried = {"bytes_up": self._up.carried, "bytes_down": self._down.carried}
                answer = {"requests": self._seen.requests, **carried, **({"log": log} if log else {})}
                writer.write(json.dumps(answer).encode() + b"\n")
        finally:
            if self._seen.log is log:
                self._seen.log = None
            self._up.waivers -= waivers
            writer.close()


if __name__ == "__main__":
    front, counts = (socket.socket(fileno=int(handle)) for handle in sys.argv[1:3])
    uvloop.run(Relay(int(sys.argv[3]), float(sys.argv[4]), float(sys.argv[5])).serve(front, counts))
