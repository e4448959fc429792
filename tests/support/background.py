"""An asyncio server on a thread of its own, so that tests stay plain synchronous code."""

import asyncio
import threading

from support.process import Port
from support.waiting import TIMEOUT_S


class BackgroundServer:
    """Subclasses supply `_accept`, which makes a Connection."""

    def __init__(self, tls=None):
        self._port = Port()
        self.port = self._port.number
        self.address = self._port.address
        self.connections = set()
        self._tls = tls
        self._listener = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.restore()

    def cut(self):
        """Drops every connection and refuses new ones, until `restore`."""

        async def stop_listening():
            if self._listener:
                self._listener.close()
                self._listener = None

        self._run(stop_listening())
        self.drop_connections()

    def restore(self):
        async def listen():
            self._listener = self._listener or await self._loop.create_server(
                self._accept, "127.0.0.1", self.port, backlog=4096, ssl=self._tls
            )

        self._run(listen())

    def drop_connections(self):
        self._on_loop(lambda: [connection.drop() for connection in list(self.connections)])

    def _on_loop(self, function):
        async def call():
            return function()

        return self._run(call())

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(TIMEOUT_S)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        async def end_tasks():
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

        self.cut()
        self._run(end_tasks())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class Connection(asyncio.Protocol):
    def __init__(self, server):
        self.server = server
        self.transport = None

    def connection_made(self, transport):
        self.transport = transport
        self.server.connections.add(self)

    def connection_lost(self, _):
        self.server.connections.discard(self)

    def drop(self):
        self.transport.abort()
