"""Where callbacks run, and what becomes of a call that is cancelled."""

import asyncio
import inspect
import random
import threading
from contextvars import ContextVar
from datetime import timedelta

import pytest
from support import PATIENCE, command, eventually

from generated import roles
from keyplan_runtime import AsyncDb, Db, Done, Invalid, KeyplanError, Lost

request: ContextVar[str] = ContextVar("request")
JOB = roles.Job(n=1)


@pytest.fixture
def db(keyplan_server):
    with Db(keyplan_server.url, timeout=PATIENCE) as db:
        yield db


@pytest.fixture
def adb(keyplan_server):
    return AsyncDb(keyplan_server.url, timeout=PATIENCE)


def calls_with_callbacks(db, callback, stop):
    """Each gives its callback's result to the engine, and calls back once."""
    yield roles.balance(id="a").get_or_load(db, callback)
    yield roles.usage(id="a").add(db, 5, or_load=callback)
    yield roles.usage(id="a").bill(db, callback, unit=2)
    yield roles.setting(id="a").update(db, callback)
    yield roles.nightly(id="a").hold(db, callback)
    yield roles.jobs(id="a").append(db, JOB)
    stop.clear()
    yield roles.jobs(id="a").consume(db, "work", callback, stop=stop)


def test_callbacks_run_in_the_callers_thread_and_can_make_calls(db):
    seen, stop = [], threading.Event()

    def callback(*_):
        seen.append((threading.current_thread(), request.get()))
        stop.set()
        return roles.brief(id="inner").get_or_load(db, lambda: 1)

    request.set("mine")
    list(calls_with_callbacks(db, callback, stop))
    assert seen == [(threading.current_thread(), "mine")] * 6


def test_callbacks_run_in_the_callers_task_and_can_make_calls(adb):
    seen, stop = [], asyncio.Event()

    async def callback(*_):
        seen.append((asyncio.current_task(), request.get()))
        stop.set()
        return await roles.brief(id="inner").get_or_load(adb, lambda: 1)

    async def main():
        request.set("mine")
        for call in calls_with_callbacks(adb, callback, stop):
            assert inspect.iscoroutine(call)
            await call
        assert seen == [(asyncio.current_task(), "mine")] * 6

    asyncio.run(main())


def test_a_loop_that_cannot_watch_a_descriptor_is_served(adb):
    class AsOnWindows(asyncio.SelectorEventLoop):
        def add_reader(self, *_):
            raise NotImplementedError

    async def main():
        await roles.current(id="a").set(adb, JOB)
        return await roles.current(id="a").get(adb)

    with asyncio.Runner(loop_factory=AsOnWindows) as runner:
        assert runner.run(main()) == JOB


def test_a_loader_can_load_its_own_key(db):
    key = roles.balance(id="a")
    assert key.get_or_load(db, lambda: key.get_or_load(db, lambda: 1) + 1) == 2


def test_a_lock_is_renewed_while_python_is_busy(db, keyplan_server):
    def work(lock):
        command(keyplan_server, "PERSIST", "short-job:a")
        eventually("it is renewed", lambda: command(keyplan_server, "PTTL", "short-job:a") > 0)
        return lock.is_lost

    assert roles.short_job(id="a").hold(db, work) == Done(False)


def test_work_learns_that_its_lock_is_lost(db, adb, keyplan_server):
    def work(lock):
        command(keyplan_server, "SET", "tiny-job:a", "theirs")
        eventually("it is lost", lambda: lock.is_lost)

    async def endless(_):
        command(keyplan_server, "SET", "tiny-job:b", "theirs")
        await asyncio.Event().wait()

    async def main():
        assert await roles.tiny_job(id="b").hold(adb, endless) == Lost()
        assert asyncio.current_task().cancelling() == 0

    assert roles.tiny_job(id="a").hold(db, work) == Lost()
    asyncio.run(main())


def test_a_handler_is_cancelled_at_the_groups_timeout(adb):
    stream, stop = roles.timed(id="a"), asyncio.Event()

    async def endless(_, delivery):
        if delivery.attempt == 2:
            stop.set()
        await asyncio.Event().wait()

    async def main():
        await stream.append(adb, JOB)
        await stream.consume(adb, "work", endless, stop=stop)
        return await stream.dead_letters(adb, 9)

    (letter,) = asyncio.run(main())
    assert (letter.attempts, letter.reason) == (2, "out of attempts: the handler timed out")


def test_a_handler_with_the_wrong_parameters_is_refused_before_any_event(db):
    with pytest.raises(TypeError, match="two arguments"):
        roles.jobs(id="a").consume(db, "work", lambda event: None)


def test_handlers_run_side_by_side(db, adb):
    stream, stop = roles.patient(id="a"), threading.Event()
    threads, tasks = threading.Barrier(4, stop.set, PATIENCE), asyncio.Barrier(4)

    async def meet(*_):
        await tasks.wait()
        stop.set()

    for consume in (
        lambda: stream.consume(db, "work", lambda *_: threads.wait(), stop=stop, concurrency=4),
        lambda: asyncio.run(stream.consume(adb, "work", meet, stop=stop, concurrency=4)),
    ):
        stop.clear()
        for _ in range(4):
            stream.append(db, JOB)
        assert consume().handled == 4
        assert stream.backlog(db, "work").pending == 0


def test_an_async_function_on_a_blocking_db_counts_as_nothing_done(db):
    async def debit(*_):
        pass

    meter, stream = roles.usage(id="a"), roles.patient(id="a")
    meter.add(db, 5)
    stream.append(db, JOB)
    with pytest.raises(TypeError, match="AsyncDb"):
        meter.bill(db, debit, unit=5)
    with pytest.raises(TypeError, match="AsyncDb"):
        stream.consume(db, "work", debit)
    assert meter.bill(db, lambda _: None, unit=5) == 1
    assert stream.backlog(db, "work").pending == 1


def test_a_stale_value_is_refreshed_in_the_background_only_under_asyncio(db, adb, keyplan_server):
    key = roles.rates(id="a")

    def make_stale():
        key.set(db, 1)
        command(keyplan_server, "PEXPIRE", key.key, 86_400_000 - 30_000)

    async def main():
        may_end = asyncio.Event()

        async def load():
            await may_end.wait()
            return int(request.get())

        request.set("3")
        assert await key.get_or_load(adb, load) == 1
        may_end.set()
        await adb.close()

    make_stale()
    assert key.get_or_load(db, lambda: 2) == 2
    make_stale()
    asyncio.run(main())
    assert key.get(db) == 3


def test_a_blocking_call_releases_the_gil(db, keyplan_server):
    popped = []
    queue = roles.queue(id="a")
    waiter = threading.Thread(target=lambda: popped.append(queue.pop_front_within(db, PATIENCE)))
    waiter.start()
    eventually("it waits", lambda: b"blocked_clients:1" in command(keyplan_server, "INFO"))
    queue.push_back(db, 7)
    waiter.join()
    assert popped == [7]


def test_the_first_call_after_an_idle_close_succeeds(db, adb, keyplan_server):
    command(keyplan_server, "CONFIG", "SET", "timeout", 1)
    meter = roles.usage(id="a")
    for total in (2, 4):
        meter.add(db, 1)
        assert asyncio.run(meter.add(adb, 1)).total == total
        opened = command(keyplan_server, "CLIENT", "ID")

        def are_closed(opened=opened):
            lines = command(keyplan_server, "CLIENT", "LIST").splitlines()
            return all(int(line.split()[0].removeprefix(b"id=")) > opened for line in lines)

        if total == 2:
            eventually("the server has closed them", are_closed)


def test_a_cancelled_call_never_gives_its_reply_to_another(db, adb):
    keys = [roles.balance(id=str(number)) for number in range(50)]
    for number, key in enumerate(keys):
        key.set(db, number)
    rng = random.Random(1)

    async def one_round():
        tasks = [asyncio.create_task(key.get(adb)) for key in keys]
        await asyncio.sleep(0)
        cancelled = rng.sample(tasks, 25)
        for task in cancelled:
            task.cancel()
        results = await asyncio.gather(*tasks, return_exceptions=True)
        for number, (task, result) in enumerate(zip(tasks, results, strict=True)):
            assert result == number or (task in cancelled and task.cancelled())

    # Each round has an event loop of its own.
    for _ in range(100):
        asyncio.run(one_round())


def test_a_cancelled_loader_hands_over_and_a_cancelled_holder_lets_go(adb):
    async def main():
        started = asyncio.Barrier(3)

        async def endless(*_):
            await started.wait()
            await asyncio.Event().wait()

        key, lock = roles.balance(id="a"), roles.nightly(id="a")
        both = asyncio.gather(key.get_or_load(adb, endless), lock.hold(adb, endless))
        await started.wait()
        waiter = asyncio.create_task(key.get_or_load(adb, lambda: 2))
        both.cancel()
        with pytest.raises(asyncio.CancelledError):
            await both
        assert await waiter == 2
        assert await lock.hold(adb, lambda _: asyncio.sleep(0, 3), wait=PATIENCE) == Done(3)

    asyncio.run(main())


def test_closing_ends_what_waits(db):
    subscriber, idle = db.subscribe(roles.room.all()), db.subscribe(roles.room.all())
    listener = threading.Thread(target=list, args=(subscriber,))
    consumer = threading.Thread(target=roles.jobs(id="a").consume, args=(db, "work", print))
    listener.start()
    roles.jobs(id="a").append(db, JOB)
    consumer.start()
    eventually("it is handled", lambda: db.stats().get("jobs") and db.stats()["jobs"].handled)
    db.close()
    listener.join()
    consumer.join()
    assert list(idle) == []
    assert db.state == "closed"
    with pytest.raises(KeyplanError, match="closed"):
        db.ping()


def test_a_subscriber_changes_its_channels(db):
    first, second = roles.room(id="a"), roles.room(id="b")
    with first.subscribe(db) as subscriber:
        subscriber.subscribe(second)
        subscriber.unsubscribe(first)
        assert (first.publish(db, JOB), second.publish(db, JOB)) == (0, 1)
        assert next(subscriber).channel == second
        assert subscriber.stats().messages == 1
    assert list(subscriber) == []


def test_a_batch_raises_its_first_failure_and_keeps_every_result(db):
    with pytest.raises(Invalid), db.batch() as batch:
        refused = roles.label(id="a").set(batch, "more than ten")
        added = roles.usage(id="a").add(batch, 2)
        with pytest.raises(RuntimeError, match="after"):
            _ = added.value
    assert added.value.total == 2
    with pytest.raises(Invalid):
        _ = refused.value
    with pytest.raises(RuntimeError, match="only in"):
        roles.usage(id="a").add(batch, 2)
    with pytest.raises(LookupError), db.transaction() as transaction:
        roles.usage(id="a").add(transaction, 2)
        raise LookupError
    with pytest.raises(TypeError, match="several steps"), db.batch() as batch:
        roles.balance(id="a").get_or_load(batch, lambda: 1)
    assert roles.usage(id="a").get(db) == 2


def test_a_near_cache_gives_each_reader_its_own_copy(db):
    key, note = roles.cached_note(id="a"), roles.Note(text="a", tags=[])
    with roles.through_cache.connect(db) as cache:
        cache.set(key, note)
        cache.get(key).tags.append("changed")
        assert cache.get(key) == note
        assert cache.stats().hits > 0
        assert cache.run(key.touch) and cache.delete(key) and cache.get(key) is None
        other = roles.cached_note(id="b")
        assert cache.get_or_load_many([key, other], lambda keys: {keys[0]: note}) == [note, None]
        with pytest.raises(Invalid, match="holds"):
            cache.get(roles.label(id="a"))
    assert timedelta(minutes=59) < key.time_left(db)
