"""Makes a million calls of many kinds. Prints its peak memory in KiB after each tenth of them."""

import asyncio
import resource
import sys
from contextlib import suppress

from generated import roles
from keyplan_runtime import AsyncDb, Db, Invalid

db, adb = Db(sys.argv[1], timeout=60), AsyncDb(sys.argv[1], timeout=60)
near = roles.push_cache.connect(db)
note = roles.Note(text="some text", tags=["a", "b"])


def fail():
    raise LookupError


async def in_tasks(key):
    """Makes 100 calls."""
    cancelled = asyncio.create_task(key.get(adb))
    await asyncio.sleep(0)
    cancelled.cancel()
    await asyncio.gather(*(key.get(adb) for _ in range(99)))


def one_round(runner, number):
    """Makes 1,000 calls."""
    key = roles.cached_note(id=str(number))
    with suppress(LookupError):
        key.get_or_load(db, fail)
    with suppress(Invalid):
        key.set(db, None)
    for _ in range(47):
        key.get_or_load(db, lambda: note)
    with db.batch() as batch:
        for _ in range(200):
            key.get(batch)
    for _ in range(650):
        near.get(key)
    runner.run(in_tasks(key))
    near.delete(key)


with asyncio.Runner() as runner:
    for number in range(1000):
        one_round(runner, number)
        if number % 100 == 99:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            print(peak // 1024 if sys.platform == "darwin" else peak)
