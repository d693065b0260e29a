"""Takes a call to its end in the caller's own thread, greenlet or task, and runs its callbacks."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import select
import sys
import threading
from collections.abc import Awaitable, Callable
from typing import Any
from weakref import WeakKeyDictionary

from . import _outbox
from ._native import Call, Callback, Connection, Wakeup, is_outbox_due

# A deadline can move closer, when a lock's key is taken away.
_DEADLINE_CHECK = 0.05


def run_blocking(connection: Connection, call: Call) -> Any:
    try:
        while True:
            if is_outbox_due():
                _outbox.flush()
            hub = _gevent_hub() if "gevent" in sys.modules else None
            step = hub.wait(connection, call) if hub else call.wait(connection)
            if type(step) is not Callback:
                return step
            _call_back(step)
    finally:
        call.close()
        if is_outbox_due():
            _outbox.flush()


def _call_back(callback: Callback) -> None:
    try:
        value = callback.function(*callback.arguments)
    except Exception as error:
        callback.fail(error)
        return
    # Its work has not been done, so neither an event nor a charge may count as handled.
    if inspect.iscoroutine(value):
        value.close()
        raise TypeError("an `async` function needs an `AsyncDb`")
    callback.succeed(value)


class _Hub:
    """Wakes the greenlets of one thread."""

    def __init__(self, gevent: Any) -> None:
        self.wakeup = Wakeup()
        self._new_event = gevent.event.Event
        self._events: dict[int, Any] = {}
        self._watcher = gevent.get_hub().loop.io(self.wakeup.fileno(), 1)
        self._watcher.start(self._wake)

    def wait(self, connection: Connection, call: Call) -> Any:
        while (step := call.poll(connection, self.wakeup)) is self.wakeup:
            event = self._events[call.id] = self._new_event()
            try:
                event.wait()
            finally:
                del self._events[call.id]
        return step

    def _wake(self) -> None:
        if self.wakeup.is_inherited:
            self._watcher.stop()
            return
        for woken in self.wakeup.take():
            if event := self._events.get(woken):
                event.set()


_hubs: WeakKeyDictionary[object, _Hub] = WeakKeyDictionary()


def _gevent_hub() -> _Hub | None:
    """Returns `None` unless the caller is one of gevent's greenlets, or sockets are patched."""
    gevent: Any = sys.modules["gevent"]
    monkey: Any = sys.modules.get("gevent.monkey")
    is_patched = monkey is not None and monkey.is_module_patched("socket")
    if not is_patched and not isinstance(gevent.getcurrent(), gevent.Greenlet):
        return None
    hub = _hubs.get(gevent.get_hub())
    if hub is None or hub.wakeup.is_inherited:
        __import__("gevent.event")
        hub = _hubs[gevent.get_hub()] = _Hub(gevent)
    return hub


class _Loop:
    """Wakes the tasks of one event loop."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.wakeup = Wakeup()
        self.futures: dict[int, asyncio.Future[None]] = {}
        try:
            loop.add_reader(self.wakeup.fileno(), lambda: self._wake(self.wakeup.take()))
        except NotImplementedError:
            threading.Thread(target=self._watch, args=(loop,), name="keyplan", daemon=True).start()

    def _watch(self, loop: asyncio.AbstractEventLoop) -> None:
        """The default loop of Windows cannot watch a descriptor."""
        while not loop.is_closed():
            if select.select([self.wakeup], [], [], 1)[0]:
                # The loop can close at any moment.
                with contextlib.suppress(RuntimeError):
                    loop.call_soon_threadsafe(self._wake, self.wakeup.take())

    def _wake(self, ids: list[int]) -> None:
        for woken in ids:
            future = self.futures.pop(woken, None)
            if future is not None and not future.done():
                future.set_result(None)


_loops: WeakKeyDictionary[asyncio.AbstractEventLoop, _Loop] = WeakKeyDictionary()


async def run_async(connection: Connection, call: Call, start: Callable[[Call], None]) -> Any:
    """`start` takes any call that is to go on in the background."""
    loop = asyncio.get_running_loop()
    own = _loops.get(loop)
    if own is None or own.wakeup.is_inherited:
        own = _loops[loop] = _Loop(loop)
    wakeup = own.wakeup
    try:
        while True:
            step = call.poll(connection, wakeup)
            if is_outbox_due():
                _outbox.flush()
            if step is wakeup:
                woken = own.futures[call.id] = loop.create_future()
                await woken
            elif type(step) is Callback:
                await _call_back_async(step)
            elif type(step) is Call:
                start(step)
            else:
                return step
    except BaseException:
        own.futures.pop(call.id, None)
        call.close()
        if is_outbox_due():
            _outbox.flush()
        raise


async def _call_back_async(callback: Callback) -> None:
    try:
        value = callback.function(*callback.arguments)
        if inspect.isawaitable(value):
            has_deadline = callback.time_left() is not None
            value = await (_until_deadline(callback, value) if has_deadline else value)
    except Exception as error:
        callback.fail(error)
    else:
        callback.succeed(value)


async def _until_deadline(callback: Callback, work: Awaitable[object]) -> object:
    """Like `asyncio.timeout`, for a deadline that moves.

    The timer cancels the task directly. So after a pause of the process, it comes before any
    further step of the work.
    """
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task is not None
    earlier_cancellations, has_expired = task.cancelling(), False
    timer: asyncio.TimerHandle

    def check() -> None:
        nonlocal timer, has_expired
        if time_left := callback.time_left():
            timer = loop.call_later(min(time_left, _DEADLINE_CHECK), check)
        else:
            has_expired = task.cancel()

    timer = loop.call_later(min(callback.time_left() or 0, _DEADLINE_CHECK), check)
    try:
        return await work
    except asyncio.CancelledError:
        if has_expired and task.cancelling() == earlier_cancellations + 1:
            raise TimeoutError from None
        raise
    finally:
        timer.cancel()
        if has_expired:
            task.uncancel()
