"""Exits, forks, signals, greenlets and memory, each in a process of its own."""

import re
import signal
from textwrap import dedent

import pytest
from support import PATIENCE, TESTS, command, eventually, output_of, start

PRELUDE = """
import asyncio, os, sys, threading, warnings
from generated import roles
from keyplan_runtime import AsyncDb, Db, KeyplanError
warnings.simplefilter("ignore", DeprecationWarning)
db, adb = Db(sys.argv[1], timeout=60), AsyncDb(sys.argv[1], timeout=60)
"""


def program(server, source):
    return "-c", PRELUDE + dedent(source), server.url


def test_200_exits_with_calls_in_flight_are_clean(keyplan_server):
    with start(TESTS / "programs/exits.py", keyplan_server.url, 200) as process:
        statuses, errors = process.communicate(timeout=5 * PATIENCE)
    assert statuses.split() == ["7"] * 200
    assert "panicked" not in errors and "Fatal" not in errors


def test_memory_stays_flat_over_a_million_calls(keyplan_server):
    with start(TESTS / "programs/memory.py", keyplan_server.url) as process:
        output, errors = process.communicate(timeout=20 * PATIENCE)
    peaks = [int(line) for line in output.split()]
    assert len(peaks) == 10, errors
    # A leak of two bytes in each call would be more than this.
    assert peaks[-1] - peaks[1] < 1500, peaks


def test_a_fork_leaves_the_parents_loads_random_numbers_and_warnings_behind(keyplan_server):
    source = """
        import logging
        logging.basicConfig(stream=sys.stdout, format="warned%(message).0s")
        is_loading, may_end = threading.Event(), threading.Event()
        def slow():
            is_loading.set()
            may_end.wait()
            return 1
        def too_large():
            roles.small(id="a").get_or_load(db, lambda: "more than ten")
        too_large()
        roles.tunable(id="parent").set(db, 1)
        asyncio.run(adb.ping())
        subscriber = roles.room(id="a").subscribe(db)
        loader = threading.Thread(target=roles.balance(id="a").get_or_load, args=(db, slow))
        loader.start()
        is_loading.wait()
        for child in range(2):
            sys.stdout.flush()
            if not os.fork():
                assert db.stats() == {}
                too_large()
                keys = [roles.tunable(id=f"{child}-{n}") for n in range(9)]
                with db.batch() as batch:
                    for key in keys:
                        key.set(batch, 1)
                print([key.time_left(db).seconds // 20 for key in keys])
                # The thread of the parent's load is not here to end it.
                assert asyncio.run(roles.balance(id="a").get_or_load(adb, lambda: 2)) == 2
                try:
                    next(subscriber)
                except KeyplanError as error:
                    assert "fork" in str(error)
                    sys.exit()
                sys.exit(1)
            assert os.wait()[1] == 0
        may_end.set()
        loader.join()
        roles.room(id="a").publish(db, roles.Job(n=5))
        assert next(subscriber).message.n == 5
    """
    lines = output_of(*program(keyplan_server, source)).splitlines()
    assert lines.count("warned") == 3
    first, second = (line for line in lines if line != "warned")
    assert first != second


def test_forks_beside_busy_threads_never_hang(keyplan_server):
    source = """
        def busy():
            while True:
                roles.balance(id="a").get_or_load(db, lambda: 1)
                roles.balance(id="a").delete(db)
        for _ in range(3):
            threading.Thread(target=busy, daemon=True).start()
        for number in range(40):
            if not os.fork():
                os._exit(roles.balance(id=f"n{number}").get_or_load(db, lambda: number))
            assert os.waitstatus_to_exitcode(os.wait()[1]) == number
    """
    output_of(*program(keyplan_server, source))


@pytest.mark.parametrize(
    "wait",
    [
        "roles.queue(id='a').pop_front_within(db, 600)",
        "roles.jobs(id='a').consume(db, 'work', print, concurrency=3)",
        "asyncio.run(roles.jobs(id='a').consume(adb, 'work', print, concurrency=3))",
    ],
)
def test_ctrl_c_stops_a_wait(wait, keyplan_server):
    source = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); {wait}"
    with start(*program(keyplan_server, source)) as process:
        eventually("it waits", lambda: b"blocked_clients:1" in command(keyplan_server, "INFO"))
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=PATIENCE)
    assert errors.strip().endswith("KeyboardInterrupt")


@pytest.mark.parametrize("patch", ["", "from gevent import monkey; monkey.patch_all()"])
def test_greenlets_wait_without_blocking_each_other(patch, keyplan_server):
    source = """
        import gevent
        queue, loads = roles.queue(id="a"), []
        popped = gevent.spawn(queue.pop_front_within, db, 600)
        gevent.spawn(queue.push_back, db, 7)
        assert popped.get() == 7

        def load():
            loads.append(gevent.getcurrent())
            return roles.setting(id="a").get(db)
        callers = [gevent.spawn(roles.balance(id="a").get_or_load, db, load) for _ in range(50)]
        assert [caller.get() for caller in callers] == [5] * 50
        assert len(loads) == 1 and loads[0] in callers

        killed = gevent.spawn(queue.pop_front_within, db, 600)
        gevent.sleep(0)
        killed.kill()
        assert gevent.spawn(roles.setting(id="a").get, db).get() == 5
    """
    _, code, url = program(keyplan_server, source)
    output_of("-c", patch + code, url)


def test_unsafe_stays_in_one_module_and_is_explained():
    sources = {path.name: path.read_text() for path in (TESTS.parent / "src").rglob("*.rs")}
    assert [name for name, source in sources.items() if "unsafe_code" in source] == ["raw.rs"]
    uses = re.findall(r"\bunsafe (?:\{|extern)", sources["raw.rs"])
    assert len(uses) == sources["raw.rs"].count("// SAFETY:")
