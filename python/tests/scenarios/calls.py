"""Makes a scenario's call through the generated module."""

import inspect
from contextlib import suppress

from generated import roles
from keyplan_runtime import Busy, Gap, Invalid, Lost
from keyplan_runtime.v1 import Entry, Field

from .read import parse, text
from .values import Values, describe, score


def _key(name):
    with suppress(Invalid):
        return roles.parse_key(name)
    return roles.parse_channel(name)


class Call:
    def __init__(self, line):
        has_key = "(" not in line.split(" ")[0]
        key, chain = line.split(" ", 1) if has_key else ("", line)
        links = [link.split("(", 1) for link in chain[:-1].split(") ")]
        *settings, (self.name, self.arguments) = [(name, parse(f"[{own}]")) for name, own in links]
        self.settings, self.entry, names = dict(settings), None, [key]
        if not has_key:
            first = self.arguments.pop(0)
            names = first if isinstance(first, list) else [first]
            if isinstance(getattr(roles, text(first), None), Entry):
                self.entry, self.parts, names = getattr(roles, first), self.arguments.pop(0), []
        self.keys = [_key(name) for name in names]
        self.values = Values(self.keys[0].entry if self.keys else "")

    @property
    def key(self):
        match self.settings:
            case {"with_ttl": [ttl]}:
                return self.keys[0].with_ttl(ttl / 1000)
            case {"without_ttl": _}:
                return self.keys[0].without_ttl()
            case {"with_rate": [count, per, *burst]}:
                return self.keys[0].with_rate(count, per / 1000, burst=next(iter(burst), None))
        return self.keys[0]

    def selection(self):
        names = inspect.signature(self.entry.all).parameters
        return self.entry.all(**dict(zip(names, map(text, self.parts), strict=False)))

    def given(self, place):
        """The answer that a callback gives at once, if there is one."""
        return self.arguments[place : place + 1]

    def plain(self, result):
        declared = self.values.declared
        is_collection = self.values.is_map or declared.get("structure") in ("set", "zset", "list")
        is_whole = is_collection and declared["role"] == "cache" and not declared.get("partial")
        # There, `None` says that the collection lacks the item.
        lacks_item = is_whole and self.name in ("get", "score", "scores", "rank", "rev_rank")
        none = None if self.values.is_optional or lacks_item else "none"
        if self.name == "scores" and is_whole:
            none = "none"
        return self.values.plain(result, "none" if self.name == "time_left" else none)

    def send(self, db, caller):
        """Calls the key's method of the same name, whose parameters say what the arguments are."""
        method, given = getattr(self.key, self.name), iter(self.arguments)
        values, arguments = self.values, {}
        read = {
            "values": lambda own: [values.item(item) for item in own],
            "members": lambda own: [
                (values.item(item[0]), score(item[1]))
                if isinstance(item, list)
                else values.item(item)
                for item in own
            ],
            "names": lambda own: [text(name) for name in own],
            "field": Field,
            "score": score,
            "timeout": lambda own: own / 1000,
            **dict.fromkeys(["value", "member", "event"], values.item),
            **dict.fromkeys(["items", "contents"], values.contents),
            **dict.fromkeys(["name", "id", "group"], text),
        }
        if self.name == "set_field":
            read["value"] = lambda own: None if own == "none" else own
        parameters = list(inspect.signature(method).parameters.values())[1:]
        if any(own.name == "gt" for own in parameters):
            for end, bound in next(given).items():
                arguments[end] = score(bound) if "score" in self.name else bound
        for own in parameters:
            if own.default is own.empty or own.name == "cost":
                arguments[own.name] = read.get(own.name, lambda plain: plain)(next(given))
            elif own.name == "stop":
                arguments["stop"] = caller.stop
        if "with_id" in self.settings:
            arguments["id"] = text(self.settings["with_id"][0])
        if "or_load" in self.settings:
            arguments["or_load"] = caller.callback(lambda: "none", self.settings["or_load"])
        return method(db, **arguments)

    async def run(self, caller):
        try:
            special = getattr(self, f"_{self.name}", None)
            if "near" in self.settings:
                return self.plain(await self._near(caller))
            if "paged" in self.settings:
                return await self._paged(caller)
            if special:
                return await special(caller)
            return self.plain(await caller.do(self.send, caller.db, caller))
        except Exception as error:
            caller.failed(self, error)
            return describe(error)

    def _loader(self, caller, read):
        return caller.callback(lambda: [self.key.key], self.given(0), read)

    async def _near(self, caller):
        cache = await caller.near()
        if self.name == "get":
            return await caller.do(cache.get, self.key)
        load = self._loader(caller, self.values.contents)
        return await caller.do(cache.get_or_load, self.key, load)

    async def _paged(self, caller):
        pages, items = self.key.pages(caller.db), []
        while (page := await caller.next(pages)) is not None:
            items += self.plain(page)
            await caller.ask(self.plain(page))
        return items

    async def _get_many(self, caller):
        return self.plain(await caller.do(caller.db.get_many, self.keys))

    async def _keys(self, caller):
        return self.plain(await caller.do(caller.db.keys, self.selection()))

    async def _get_or_load(self, caller):
        load = self._loader(caller, self.values.contents)
        return self.plain(await caller.do(self.key.get_or_load, caller.db, load))

    async def _get_or_load_with_ttl(self, caller):
        load = self._loader(caller, lambda own: (self.values.contents(own[0]), own[1] / 1000))
        return self.plain(await caller.do(self.key.get_or_load_with_ttl, caller.db, load))

    async def _get_or_load_many(self, caller):
        def read(pairs):
            return {_key(name): self.values.contents(value) for name, value in pairs}

        load = caller.callback(self.plain, self.given(0), read)
        return self.plain(await caller.do(caller.db.get_or_load_many, self.keys, load))

    async def _update(self, caller):
        change = caller.callback(self.plain, self.given(0), self.values.item)
        return self.plain(await caller.do(self.key.update, caller.db, change))

    async def _bill(self, caller):
        debit, unit = caller.callback(self.plain, self.given(1)), self.arguments[0]
        if self.entry:
            return await caller.do(caller.db.bill, self.selection(), debit, unit=unit)
        return await caller.do(self.key.bill, caller.db, debit, unit=unit)

    async def _hold(self, caller):
        work = caller.callback(lambda lock: lock.fence, self.given(1))
        held = await caller.do(self.key.hold, caller.db, work, wait=self.arguments[0] / 1000)
        return {Busy: "busy", Lost: "lost"}.get(type(held)) or held.value

    async def _consumer(self, caller):
        handler = caller.callback(lambda event, _: self.plain(event), [])
        await caller.do(self.key.consume, caller.db, self.arguments[0], handler, stop=caller.stop)
        return "none"

    async def _subscribe(self, caller):
        target = self.selection() if self.entry else self.key
        subscriber = await caller.do(caller.db.subscribe, target, stop=caller.stop)
        await caller.ask("subscribed")
        while (event := await caller.next(subscriber)) is not None:
            is_gap = isinstance(event, Gap)
            await caller.ask("gap" if is_gap else self.plain([event.channel, event.message]))
        return "none"

    _subscribe_all = _subscribe


async def run_together(calls, caller, is_transaction):
    """Runs calls in one batch, or in one transaction."""
    db = caller.db
    queue = db.transaction() if is_transaction else db.batch(raises=False)

    def blocking():
        with queue:
            return [call.send(queue, caller) for call in calls]

    async def waiting():
        async with queue:
            return [call.send(queue, caller) for call in calls]

    def result(call, queued):
        try:
            return call.plain(queued.value)
        except Exception as error:
            return describe(error)

    try:
        return list(map(result, calls, await caller.do(waiting if caller.is_async else blocking)))
    except Exception as error:
        return describe(error)
