"""Standard input and output. One thread reads whole messages, where pygls makes three hops for each."""

import asyncio
import contextlib
import functools
import io
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import BinaryIO

from pygls.io_ import StdoutWriter

from ptx_lsp.server.protocol import Protocol

# The reading thread gets the interpreter only when analysis is made to give it up.
_SWITCH_SECONDS = 0.0002
_LARGEST_MESSAGE = 2**30


async def serve(protocol: Protocol, stopped: asyncio.Event) -> None:
    """Until `stopped` is set, the input ends, or a signal says to stop."""
    loop, turns = asyncio.get_running_loop(), _Turns()
    sys.setswitchinterval(_SWITCH_SECONDS)
    protocol.set_writer(StdoutWriter(sys.stdout.buffer))
    for name in ("SIGTERM", "SIGHUP", "SIGINT"):
        with contextlib.suppress(AttributeError, NotImplementedError):  # Windows
            loop.add_signal_handler(getattr(signal, name), stopped.set)

    def read() -> None:
        # A reader of its own, since Python cannot exit while a thread holds the lock of `sys.stdin`.
        stream = io.BufferedReader(io.FileIO(os.dup(sys.stdin.fileno())))
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            for body in _messages(stream):
                loop.call_soon_threadsafe(turns.take, functools.partial(protocol.receive, body))
            loop.call_soon_threadsafe(turns.take, stopped.set)

    threading.Thread(target=read, name="stdin", daemon=True).start()
    with contextlib.redirect_stdout(sys.stderr):
        await stopped.wait()


class _Turns:
    """One message a turn of the loop, so that a request's task starts before a later edit is applied."""

    def __init__(self) -> None:
        self._waiting: deque[Callable[[], None]] = deque()

    def take(self, action: Callable[[], None]) -> None:
        self._waiting.append(action)
        if len(self._waiting) == 1:
            self._act()

    def _act(self) -> None:
        try:
            self._waiting[0]()
        finally:
            asyncio.get_running_loop().call_soon(self._next)

    def _next(self) -> None:
        self._waiting.popleft()
        if self._waiting:
            self._act()


def _messages(stream: BinaryIO) -> Iterator[bytes]:
    length = None
    while header := stream.readline(4096):
        # The name is searched for, so that the stream recovers after a body of the wrong length.
        _, name, value = header.lower().rpartition(b"content-length:")
        if name and value.strip().isdigit() and int(value) <= _LARGEST_MESSAGE:
            length = int(value)
        elif length is not None and not header.strip():
            yield stream.read(length)
            length = None
