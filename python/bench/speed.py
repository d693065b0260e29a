"""Times keyplan beside its peers, in one run. `scripts/bench-python` sets it up.

The sides of a case take turns, and each keeps its median. A ratio above 1 means that keyplan is
faster than the best of the peers. CPU time is that of the whole process, with all its threads.
Arguments select the cases whose names have them.
"""

import asyncio
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

import glide
import limits
import limits.storage
import limits.strategies
import msgspec
import peers
import redis
import redis.asyncio
import shapes
import valkey
import valkey.asyncio

from keyplan_runtime import AsyncDb, Db
from keyplan_runtime.testing import Server

ROUNDS = 31
TASKS, THREADS = 64, 8


def compare(case, count, keyplan, **others):
    """Each side is a function that does `count` operations."""
    if not all(word in case for word in sys.argv[1:]):
        return
    sides = {"keyplan": keyplan, **others}
    rounds = {name: [] for name in sides}
    for _ in range(ROUNDS):
        for name, side in sides.items():
            cpu, wall = time.process_time(), time.perf_counter()
            side(count)
            rounds[name].append((time.process_time() - cpu, time.perf_counter() - wall))
    times = {name: tuple(map(median, zip(*own, strict=True))) for name, own in rounds.items()}
    cpu, wall = times.pop("keyplan")
    peer = min(times, key=times.get)
    micros = f"{cpu / count * 1e6:.2f} µs | {times[peer][0] / count * 1e6:.2f} µs"
    ratios = f"{times[peer][0] / cpu:.2f}x | {times[peer][1] / wall:.2f}x"
    print(f"| {case} | {peer} | {micros} | {ratios} |", flush=True)


def repeated(operation, *arguments):
    def side(count):
        for _ in range(count):
            operation(*arguments)

    return side


def in_threads(threads, operation):
    side = repeated(operation)
    return lambda count: list(threads.map(side, [count // THREADS] * THREADS))


def in_tasks(runner, tasks, operation):
    async def one(count):
        for _ in range(count):
            await operation()

    async def side(count):
        await asyncio.gather(*(one(count // tasks) for _ in range(tasks)))

    return lambda count: runner.run(side(count))


def codecs(size, count, data, record, model, struct):
    decode, encode = msgspec.json.Decoder(struct).decode, msgspec.json.Encoder().encode
    own = repeated(record.from_json, data)
    compare(f"Decode {size}", count, own, pydantic=repeated(model.model_validate_json, data))
    compare(f"Decode {size}", count, own, msgspec=repeated(decode, data))
    own = repeated(record.from_json(data).to_json)
    dump = partial(model.model_validate_json(data).model_dump_json, exclude_none=True)
    compare(f"Encode {size}", count, own, pydantic=repeated(dump))
    compare(f"Encode {size}", count, own, msgspec=repeated(encode, decode(data)))


def blocking(server, threads):
    db, ids = Db(server.url), range(100)
    clients = {
        "redis-py": redis.Redis(port=server.port),
        "valkey-py": valkey.Valkey(port=server.port),
    }
    client, validate = clients["redis-py"], peers.SessionModel.model_validate_json
    decode = msgspec.json.Decoder(peers.SessionStruct).decode
    client.mset({f"session:{id}": peers.SESSION for id in ids})

    def get():
        return shapes.session(id=7).get(db)

    def by_hand(client, decode):
        return lambda: decode(client.get(f"session:{7}"))

    assert get().locale == "en-GB"
    compare(
        "A blocking get", 800, repeated(get), **{"redis-py": repeated(by_hand(client, validate))}
    )
    others = {name: in_threads(threads, by_hand(own, decode)) for name, own in clients.items()}
    compare(f"get from {THREADS} threads", 800, in_threads(threads, get), **others)

    def get_many():
        return db.get_many([shapes.session(id=id) for id in ids])

    def mget():
        return [validate(data) for data in client.mget([f"session:{id}" for id in ids])]

    compare("get_many of 100", 60, repeated(get_many), **{"redis-py": repeated(mget)})

    window = limits.strategies.FixedWindowRateLimiter(limits.storage.RedisStorage(server.url))
    for case, entry, count in (("allowed", shapes.roomy, 10**9), ("refused", shapes.tight, 1)):
        own = repeated(lambda entry=entry: entry(id=7).take(db))
        peer = repeated(window.hit, limits.RateLimitItemPerMinute(count), "7")
        compare(f"take, {case}", 600, own, limits=peer)


def waiting(server, runner):
    db, address = AsyncDb(server.url), glide.NodeAddress("127.0.0.1", server.port)
    clients = {
        "redis-py": redis.asyncio.Redis(port=server.port),
        "valkey-py": valkey.asyncio.Valkey(port=server.port),
        "valkey-glide": runner.run(
            glide.GlideClient.create(
                glide.GlideClientConfiguration([address], request_timeout=9000)
            )
        ),
    }
    decode = msgspec.json.Decoder(peers.SessionStruct).decode

    async def get():
        return await shapes.session(id=7).get(db)

    def by_hand(client, decode):
        async def get():
            return decode(await client.get(f"session:{7}"))

        return get

    peer = in_tasks(runner, 1, by_hand(clients["redis-py"], peers.SessionModel.model_validate_json))
    compare("An asyncio get", 600, in_tasks(runner, 1, get), **{"redis-py": peer})
    others = {name: in_tasks(runner, TASKS, by_hand(own, decode)) for name, own in clients.items()}
    compare(f"get from {TASKS} tasks", 1280, in_tasks(runner, TASKS, get), **others)
    runner.run(clients["valkey-glide"].close())


print("| Case | Peer | keyplan's CPU | The peer's CPU | In CPU time | In elapsed time |")
print("|---|---|---|---|---|---|")
codecs("120 B", 10_000, peers.SESSION, shapes.Session, peers.SessionModel, peers.SessionStruct)
codecs("1.6 KB", 1000, peers.ORDER, shapes.Order, peers.OrderModel, peers.OrderStruct)
server = Server()
with ThreadPoolExecutor(THREADS) as threads, asyncio.Runner() as runner:
    blocking(server, threads)
    waiting(server, runner)
server.stop()
