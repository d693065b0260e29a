"""A proxy that holds back, loses and cuts what passes through it."""

import asyncio
import socket
from contextlib import suppress
from dataclasses import dataclass, field


def _open_gate():
    gate = asyncio.Event()
    gate.set()
    return gate


@dataclass(eq=False)
class _Link:
    ends: tuple[asyncio.StreamWriter, asyncio.StreamWriter]
    requests: asyncio.Event = field(default_factory=_open_gate)
    replies: asyncio.Event = field(default_factory=_open_gate)

    def cut(self):
        for end in self.ends:
            end.close()


class Proxy:
    def __init__(self, port):
        self._port = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        self._links, self._tasks = set(), set()
        self._is_stalled = self._is_down = self._loses_reply = False

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._relay, sock=self._listener)
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.resume()
        self.down()
        await asyncio.gather(*self._tasks)

    async def _relay(self, client_reader, client):
        self._tasks.add(asyncio.current_task())
        if self._is_down:
            return client.close()
        server_reader, server = await asyncio.open_connection("127.0.0.1", self._port)
        link = _Link((client, server))
        self._links.add(link)
        if self._is_down:
            link.cut()
        if self._is_stalled:
            link.replies.clear()
        await asyncio.gather(
            self._pass_on(client_reader, server, link.requests, link),
            self._pass_on(server_reader, client, link.replies, link),
        )
        self._links.discard(link)
        return None

    async def _pass_on(self, reader, writer, gate, link):
        with suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                await gate.wait()
                if gate is link.replies and self._loses_reply:
                    self._loses_reply = False
                    break
                if not writer.is_closing():
                    writer.write(data)
        link.cut()

    def cut(self):
        for link in self._links:
            link.cut()

    def lose(self):
        self._loses_reply = True

    def stall(self):
        self._is_stalled = True
        for link in self._links:
            link.replies.clear()

    def delay(self):
        for link in self._links:
            link.requests.clear()

    def down(self):
        self._is_down = True
        self.cut()

    def resume(self):
        self._is_stalled = self._is_down = False
        for link in self._links:
            link.requests.set()
            link.replies.set()
