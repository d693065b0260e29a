"""Each line that ends in `# wrong` must fail both type checkers, and no other line may."""

from typing import assert_never

from generated import cases, example, roles, scripts
from keyplan_runtime import MISSING, NOT_CACHED, AsyncDb, Db, Done


async def fetch() -> int:
    return 1


async def mistakes(db: Db, adb: AsyncDb, shape: cases.Shape) -> list[object]:
    balance, note, job = roles.balance(id="a"), roles.cached_note(id="a"), roles.Job(n=1)

    await balance.set(adb, 1)
    balance.set(adb, 1)  # wrong
    await balance.set(db, 1)  # wrong
    balance.set(db, "1")  # wrong
    balance.get_or_load(db, fetch)  # wrong
    balance.get_or_load(db, lambda: None)  # wrong
    balance.push_back(db, 1)  # wrong
    loaded: int = await balance.get_or_load(adb, fetch)

    roles.jobs(id="a").consume(db, "work", lambda event, _: event.n)
    roles.jobs(id="a").consume(db, "wrok", lambda event, _: event.n)  # wrong
    roles.jobs(id="a").append(db, roles.Note(text="", tags=[]))  # wrong

    unhandled = note.get(db).text  # wrong
    has_default: int = roles.setting(id="a").get(db)
    maybe = roles.maybe(id="a").get(db)
    only_none = maybe.text if maybe is not None else ""  # wrong
    both = maybe.text if maybe is not None and maybe is not MISSING else ""
    size = roles.tags(id="a").len(db)
    uncached: int = size  # wrong
    cached: int = 0 if size is NOT_CACHED else size
    many: list[int | None] = db.get_many([balance])

    example.product_by_id(id="7")  # wrong
    example.user_flux(user_id="u_42")  # wrong
    example.user_flux(user=example.UserId("u_42"))  # wrong
    roles.Job(note="no n")  # wrong
    cases.split(queue="a", rest="b")  # wrong

    roles.lock(id="a").with_ttl(5).set(db, "a")
    roles.lock(id="a").set(db, "a")  # wrong
    roles.flexible(id="a").without_ttl()  # wrong
    roles.per_plan(id="a").with_rate(5, 60).take(db)
    roles.per_plan(id="a").take(db)  # wrong
    roles.usage(id="a").add(db, 1, id="request")
    roles.rate(id="a").add(db, 1, id="request")  # wrong
    roles.tags(id="a").add(db, 1)  # wrong

    profile = roles.stored_profile(id="a")
    age: int | None = profile.get_field(db, roles.stored_profile.AGE)
    profile.set_field(db, roles.stored_profile.VISITS, "many")  # wrong
    roles.current(id="a").update(db, lambda old: old or job)
    roles.current(id="a").update(db, lambda old: roles.Job(n=old.n))  # wrong

    held = roles.nightly(id="a").hold(db, lambda lock: lock.fence)
    fence: int = held.value if isinstance(held, Done) else 0
    busy = held.value  # wrong

    with db.batch() as batch:
        queued = balance.get(batch)
        balance.get_or_load(batch, lambda: 1)  # wrong
    value: int | None = queued.value

    ticket = scripts.ticket(id="a")
    scripts.bump(db, ticket=ticket, tallies=[scripts.tally(id="a").with_ttl(5)], amount=1)
    scripts.bump(db, ticket=ticket, tallies=[scripts.tally(id="a")], amount=1)  # wrong

    match shape:
        case cases.ShapePoint():
            pass
        case _:
            assert_never(shape)  # wrong

    right = [loaded, has_default, both, cached, many, age, fence, value, uncached]
    return [*right, unhandled, only_none, busy]  # either
