"""Forks children that exit in the usual way, with calls in flight. Prints how each has ended."""

import asyncio
import os
import sys
import threading
import time
import warnings

from generated import roles
from keyplan_runtime import AsyncDb, Db

warnings.simplefilter("ignore", DeprecationWarning)
url, count = sys.argv[1], int(sys.argv[2])
db, adb = Db(url), AsyncDb(url)


def in_threads(has_begun):
    def read():
        while True:
            roles.balance(id="a").get_or_load(db, lambda: 1)
            roles.balance(id="a").delete(db)
            has_begun.set()

    def wait():
        roles.queue(id="a").pop_front_within(db, 60)

    for work in (read, read, wait):
        threading.Thread(target=work, daemon=True).start()


async def in_tasks(has_begun):
    async def read():
        while True:
            await roles.cached_note(id="a").get(adb)
            has_begun.set()

    consumer = roles.jobs(id="a").consume(adb, "work", lambda *_: None)
    await asyncio.gather(consumer, *(read() for _ in range(16)))


def child(number):
    has_begun = threading.Event()
    if number % 3 == 0:
        in_threads(has_begun)
    elif number % 3 == 1:
        threading.Thread(target=lambda: asyncio.run(in_tasks(has_begun)), daemon=True).start()
    else:
        # The loop is left as it is, with its tasks pending.
        loop = asyncio.new_event_loop()
        loop.set_exception_handler(lambda *_: None)
        has_read = asyncio.Event()
        TASKS.append(loop.create_task(in_tasks(has_read)))
        loop.run_until_complete(has_read.wait())
        has_begun.set()
    has_begun.wait()
    time.sleep(number % 5 / 1000)
    sys.exit(7)


TASKS = []
for number in range(count):
    if not (pid := os.fork()):
        child(number)
    print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
