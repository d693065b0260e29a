"""Logs the engine's lines, and calls the `credentials` functions.

The engine's own thread never touches Python. It queues both in an outbox, which one daemon thread
serves. Each call also logs what is queued, so that a line comes before the error that it explains.
"""

import atexit
import logging
import selectors
import threading

from . import _native

logger = logging.getLogger("keyplan")

_is_exiting = False
_thread_logs = threading.Lock()


def flush() -> None:
    """Starts this process's thread if it has none, and logs the queued lines."""
    global _thread_logs
    if wakeup := _native.outbox_wakeup():
        # The parent of a fork may have held the old lock.
        _thread_logs = threading.Lock()
        threading.Thread(target=_serve, args=(wakeup,), name="keyplan", daemon=True).start()
    _log()


def _log() -> None:
    for level, pairs in _native.take_logs():
        fields = dict(pairs)
        message = fields.pop("message", "")
        details = "".join(f" {name}={value!r}" for name, value in fields.items())
        logger.log(level, "%s%s", message, details, extra={"keyplan": fields})


def _serve(wakeup: _native.Wakeup) -> None:
    selector = selectors.DefaultSelector()
    selector.register(wakeup, selectors.EVENT_READ)
    # Under gevent this is a greenlet, which a fork copies.
    while not wakeup.is_inherited:
        wakeup.take()
        for request in _native.take_requests():
            threading.Thread(target=_answer, args=(request,), daemon=True).start()
        with _thread_logs:
            if _is_exiting:
                return
            _log()
        selector.select()


def _answer(request: _native.CredentialsRequest) -> None:
    try:
        request.succeed(request.function())
    except Exception as error:
        request.fail(f"the `credentials` function raised {type(error).__name__}: {error}")


@atexit.register
def _finish() -> None:
    """Python aborts if it has to stop a daemon thread in the middle of a write to stderr."""
    global _is_exiting
    _is_exiting = True
    if _thread_logs.acquire(timeout=1):
        _thread_logs.release()
    _log()
