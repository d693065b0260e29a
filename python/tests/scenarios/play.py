"""Plays the steps of one scenario. A blocking call gets a thread of its own."""

import asyncio
import dataclasses
import re
import threading
import time
from collections import deque
from contextlib import AsyncExitStack, suppress
from functools import partial

from support import PATIENCE, Raw, command

from generated import roles
from keyplan_runtime import AsyncDb, KeyplanError, Rejection, RetryAfter
from keyplan_runtime.testing import Server

from .calls import Call, run_together
from .proxy import Proxy
from .read import expand, matches, parse, text, words
from .values import LoadError

_FAILURES = {"throw": LoadError, "reject": Rejection, "postpone": partial(RetryAfter, 0.05)}
_CONNECTING = ("HELLO", "AUTH", "CLIENT", "INFO", "PING", "ROLE", "SELECT")


class Caller:
    """What a call needs from the scenario that makes it."""

    def __init__(self, player, db):
        self.player, self.db, self.is_async = player, db, isinstance(db, AsyncDb)
        self.stop = threading.Event()
        self.waiting = deque()
        self.answers_itself = False
        self.loop = asyncio.get_running_loop()

    async def do(self, function, *arguments, **keywords):
        call = partial(function, *arguments, **keywords)
        if self.is_async:
            return await call()
        ended = self.loop.create_future()

        def work():
            try:
                settle = partial(ended.set_result, call())
            except Exception as error:
                settle = partial(ended.set_exception, error)
            self.loop.call_soon_threadsafe(settle)

        threading.Thread(target=work, daemon=True).start()
        return await ended

    async def next(self, items):
        return await self.do(anext if self.is_async else next, items, None)

    async def near(self):
        if self.db not in self.player.near_caches:
            self.player.near_caches[self.db] = await self.do(roles.push_cache.connect, self.db)
        return self.player.near_caches[self.db]

    async def ask(self, argument, given=()):
        """Unless an answer is given, this waits for the scenario's steps."""
        self.player.calls += 1
        answer = given[0] if given else None
        if not given and not self.answers_itself:
            self.waiting.append((argument, self.loop.create_future()))
            answer = await self.waiting[-1][1]
        if isinstance(answer, str) and answer in _FAILURES:
            raise _FAILURES[answer]()
        return answer

    def callback(self, describe, given, read=lambda answer: answer):
        async def call(*arguments):
            return read(await self.ask(describe(*arguments), given))

        def call_blocking(*arguments):
            return asyncio.run_coroutine_threadsafe(call(*arguments), self.loop).result()

        return call if self.is_async else call_blocking

    def answer_all(self):
        self.answers_itself = True
        while self.waiting:
            with suppress(asyncio.InvalidStateError):
                self.waiting.popleft()[1].set_result(None)

    def failed(self, call, error):
        self.player.last_failed = call
        if getattr(error, "operation_id", None):
            call.settings["with_id"] = [error.operation_id]


class Player:
    def __init__(self, db_class, open_db, by_hand, log):
        self._db_class, self._by_hand, self._log = db_class, by_hand, log
        self._dbs = [open_db()] * 2
        self._tasks, self._started = {}, []
        self._port = 0
        self.near_caches = {}
        self.calls, self.last_failed = 0, None

    async def play(self, steps):
        self._by_hand("FLUSHALL")
        async with AsyncExitStack() as self._cleanup:
            try:
                for step in steps:
                    line = expand(step).replace("$port", str(self._port))
                    async with asyncio.timeout(PATIENCE):
                        await self._repeat(line)
            except Exception as error:
                error.add_note(f"at the step: {step}")
                raise
            finally:
                await self._end()

    async def _end(self):
        """A process shares its loads, so none may be left for the next scenario."""
        for caller, _ in self._started:
            caller.answer_all()
            caller.stop.set()
        if self._port:
            self._proxy.resume()
        ends = asyncio.gather(*(task for _, task in self._started), return_exceptions=True)
        await asyncio.wait_for(ends, PATIENCE)
        for cache in self.near_caches.values():
            cache.close()
        for db in self._dbs:
            await Caller(self, db).do(db.close)

    async def _repeat(self, step):
        deadline = time.monotonic() + PATIENCE / 3
        while True:
            try:
                return await self._step(step.removeprefix("until "))
            except AssertionError:
                if not step.startswith("until ") or time.monotonic() > deadline:
                    raise
                await asyncio.sleep(0.01)

    async def _step(self, step):
        action, _, expected = step.partition(" -> ")
        first, _, rest = action.partition(" ")
        if first == "alone":
            await self._isolate(int(rest) / 1000 if rest else PATIENCE)
        elif first == "logged":
            await _until(lambda: rest in self._log.getvalue())
        elif first in ("cut", "lose", "stall", "down", "delay", "resume"):
            getattr(self._proxy, first)()
        elif rest.startswith("= "):
            self._tasks[first] = self._start(rest[2:])
        elif first in self._tasks and rest:
            await self._tell(*self._tasks[first], rest)
        else:
            _check(await self._result(action), expected)

    async def _result(self, action):
        if action == "sent":
            return self._sent()
        if action == "calls":
            calls, self.calls = self.calls, 0
            return calls
        if action == "again":
            return await self.last_failed.run(Caller(self, self._dbs[0]))
        if action.startswith("stats "):
            stats = self._dbs[0].stats().get(action[6:])
            counts = dataclasses.asdict(stats) if stats else {}
            return {name: count for name, count in counts.items() if count}
        if action[0].isupper():
            return _plain(self._by_hand(*words(action)))
        caller, task = self._tasks.pop(action, None) or self._start(action)
        caller.answer_all()
        return await asyncio.shield(task)

    def _start(self, line):
        caller = Caller(self, self._dbs[line.startswith("other ")])
        line = line.removeprefix("other ")
        group, _, inside = line[:-1].partition("(")
        if group in ("batch", "transaction", "together"):
            calls = [Call(own) for own in re.split(r"(?<=\)), ", inside) if own]
        if group == "together":
            task = asyncio.gather(*(call.run(caller) for call in calls))
        elif group in ("batch", "transaction"):
            task = asyncio.create_task(run_together(calls, caller, group == "transaction"))
        else:
            task = asyncio.create_task(Call(line).run(caller))
        self._started.append((caller, task))
        return caller, task

    async def _tell(self, caller, task, order):
        verb, _, rest = order.partition(" ")
        if verb == "stops":
            caller.stop.set()
        elif verb == "waits":
            # A connection keeps its order, so each of these lets the call take one more step.
            for _ in range(10):
                with suppress(KeyplanError):
                    await caller.do(caller.db.ping)
                await asyncio.sleep(0.005)
            assert not task.done() and not caller.waiting, "it has ended or called back"
        else:
            # A call may have ended, and still refresh its stale value.
            await _until(lambda: caller.waiting)
            if verb == "gets":
                _check(caller.waiting[0][0], rest)
            else:
                answer = parse(rest or "null") if verb == "returns" else verb[:-1]
                caller.waiting.popleft()[1].set_result(answer)

    async def _isolate(self, timeout):
        server = Server()
        self._cleanup.callback(server.stop)
        self._port, self._by_hand = server.port, partial(command, server)
        self._proxy = await self._cleanup.enter_async_context(Proxy(server.port))
        self._dbs = [self._db_class(self._proxy.url, timeout=timeout) for _ in range(2)]
        for db in self._dbs:
            with suppress(KeyplanError):
                await Caller(self, db).do(db.ping)
        self._monitor = self._cleanup.enter_context(Raw(server.port))
        self._monitor("MONITOR")

    def _sent(self):
        self._by_hand("ECHO", "end")
        commands = []
        while True:
            line = self._monitor.read().decode()
            name, *arguments = line.split('"')[1::2]
            if name == "ECHO":
                return commands
            if " lua] " not in line and name.upper() not in _CONNECTING:
                first = "".join(arguments[:1])
                commands.append("script" if name.startswith("EVAL") else f"{name} {first}")


async def _until(holds):
    while not holds():
        await asyncio.sleep(0.002)


def _plain(reply):
    if isinstance(reply, list):
        return [_plain(part) for part in reply]
    if isinstance(reply, bytes):
        return reply.decode(errors="replace")
    return "none" if reply is None else str(reply)


def _check(found, expected):
    """Without an expectation, anything but an error will do."""
    is_error = isinstance(found, dict) and "error" in found
    assert matches(found, parse(expected)) if expected else not is_error, f"got {text(found):.999}"
