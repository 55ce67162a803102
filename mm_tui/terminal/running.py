"""Runs line mode. Only the main thread's line editor can be interrupted, so the event loop gets a thread of its own."""

import asyncio
import os
import signal
import socket
import threading
from collections.abc import Coroutine
from contextlib import suppress

from mm_tui.api.signals import STOPPING, Stoppable
from mm_tui.terminal.keyboard import Keyboard

_NUDGE = signal.SIGURG
_NUDGE_SECONDS = (0.02, 0.2, 2.0)
_WATCH_SECONDS = 1


def run_beside(keyboard: Keyboard, work: Coroutine[None, None, int]) -> int:
    """A signal cancels the work, unless it is a Ctrl+C that the keyboard has a use for."""
    loop = asyncio.new_event_loop()
    running = Stoppable(loop.create_task(work))
    heard, told = socket.socketpair()
    main_thread = threading.get_ident()

    def handle(number: int, frame: object) -> None:
        with suppress(RuntimeError):  # the loop has ended already
            if number != signal.SIGINT or not keyboard.on_interrupt:
                running.stop(number)
            elif not keyboard.is_editing:
                loop.call_soon_threadsafe(keyboard.on_interrupt)
        if keyboard.is_editing:
            raise KeyboardInterrupt

    def nudge() -> None:
        """The editor overlooks a signal that comes while it is busy with a key, or to another thread, until a nudge."""
        for seconds in _NUDGE_SECONDS if set(heard.recv(4096)) & {*STOPPING, signal.SIGCONT} else ():
            loop.call_later(seconds, signal.pthread_kill, main_thread, _NUDGE)

    def watch_terminal() -> None:
        """libedit reads a closed terminal for ever, deaf to signals, until it is given something to wait for."""
        if keyboard.is_editing and not os.isatty(0):
            os.dup2(told.fileno(), 0)
            signal.pthread_kill(main_thread, signal.SIGHUP)
        loop.call_later(_WATCH_SECONDS, watch_terminal)

    def run_loop() -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(asyncio.wait([running.task]))
        finally:
            keyboard.close()

    with heard, told:
        told.setblocking(False)
        signal.set_wakeup_fd(told.fileno())
        loop.add_reader(heard, nudge)
        if keyboard.is_terminal:
            loop.call_soon(watch_terminal)
        signal.signal(_NUDGE, lambda number, frame: None)
        signal.signal(signal.SIGCONT, lambda number, frame: keyboard.resume())
        for number in STOPPING:
            signal.signal(number, handle)
        threading.Thread(target=run_loop).start()
        keyboard.edit_until_closed()
        signal.set_wakeup_fd(-1)
    return running.status
