"""Standard input and output. One thread reads whole messages, where pygls makes three hops for each."""

import asyncio
import contextlib
import io
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import BinaryIO

from pygls.io_ import StdoutWriter

from ptx_lsp.server.protocol import Protocol

# The reading thread gets the interpreter only when analysis is made to give it up.
_SWITCH_SECONDS = 0.0002
_LARGEST_MESSAGE = 2**30


async def serve(protocol: Protocol, stopped: asyncio.Event) -> None:
    """Until `stopped` is set, the input ends, or a signal says to stop."""
    loop = asyncio.get_running_loop()
    sys.setswitchinterval(_SWITCH_SECONDS)
    protocol.set_writer(StdoutWriter(sys.stdout.buffer))
    for name in ("SIGTERM", "SIGHUP", "SIGINT"):
        with contextlib.suppress(AttributeError, NotImplementedError):  # Windows
            loop.add_signal_handler(getattr(signal, name), stopped.set)

    def read() -> None:
        # A reader of its own, since Python cannot exit while a thread holds the lock of `sys.stdin`.
        stream = io.BufferedReader(io.FileIO(os.dup(sys.stdin.fileno())))
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            _read_messages(stream, lambda body: loop.call_soon_threadsafe(protocol.receive, body))
            loop.call_soon_threadsafe(stopped.set)

    threading.Thread(target=read, name="stdin", daemon=True).start()
    with contextlib.redirect_stdout(sys.stderr):
        await stopped.wait()


def _read_messages(stream: BinaryIO, deliver: Callable[[bytes], object]) -> None:
    length = None
    while header := stream.readline(4096):
        # The name is searched for, so that the stream recovers after a body of the wrong length.
        _, name, value = header.lower().rpartition(b"content-length:")
        if name and value.strip().isdigit() and int(value) <= _LARGEST_MESSAGE:
            length = int(value)
        elif length is not None and not header.strip():
            deliver(stream.read(length))
            length = None
