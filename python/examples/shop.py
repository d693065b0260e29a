"""The roles of the example registry, blocking and under asyncio. Pass the URL of a Redis server."""

import asyncio
import sys
from datetime import UTC, datetime
from typing import assert_never
from uuid import uuid4

from generated import example as keys
from keyplan_runtime import AsyncDb, Charge, Db, Delivery, Gap, Json, Message

db, adb = Db(sys.argv[1]), AsyncDb(sys.argv[1])
user_id = keys.UserId("u_42")


def fetch_product(id: int) -> keys.Product:
    return keys.Product(id=id, title="Lamp", price_cents=1900, state=keys.ProductState.ON_SALE)


def fetch_products(missing: list[keys.ProductByIdKey]) -> dict[keys.ProductByIdKey, keys.Product]:
    return {key: fetch_product(*key.parts) for key in missing}


def read_products() -> None:
    product = keys.product_by_id(id=7).get_or_load(db, lambda: fetch_product(7))
    products = db.get_or_load_many([keys.product_by_id(id=id) for id in (7, 8)], fetch_products)
    with keys.catalog_cache.connect(db) as cache:
        assert cache.get(keys.product_by_id(id=7)) == product
    print(product.title, [own and own.id for own in products])


def debit(charge: Charge[keys.TtsDebtKey]) -> None:
    """A real ledger ignores an id that it has."""
    (owner,) = charge.key.parts
    event = keys.BillingEventFluxDebited(
        event_id=uuid4(),
        user_id=owner,
        request_id=charge.id,
        occurred_at=datetime.now(UTC),
        payload=keys.BalanceChange(amount=charge.units),
    )
    with db.batch() as batch:
        keys.billing_events().append(batch, event)
        keys.user_flux(user_id=owner).delete(batch)


def bill_speech() -> None:
    keys.tts_debt(user_id=user_id).add(db, 2250, id="request-7")
    db.bill(keys.tts_debt.all(), debit, unit=keys.chars_per_flux().get(db))


async def write_ledger() -> None:
    stop = asyncio.Event()

    async def record(event: keys.BillingEvent, delivery: Delivery) -> None:
        match event:
            case keys.BillingEventFluxDebited() | keys.BillingEventFluxCredited():
                print(event.event_type, event.payload.amount, "at attempt", delivery.attempt)
            case keys.BillingEventCheckoutCompleted():
                print("paid in", event.payload.currency)
            case _:
                assert_never(event)
        stop.set()

    await keys.billing_events().consume(adb, "ledger", record, concurrency=8, stop=stop)


async def chat() -> None:
    news = keys.NewMessages(chat_id="c", messages=[Json.dumps("hello")], from_seq=1, to_seq=1)
    async with await adb.subscribe(keys.chat_broadcast.all()) as subscriber:
        message = keys.BroadcastMessage(user_id=user_id, payload=news)
        await keys.chat_broadcast(user_id=user_id).publish(adb, message)
        match await anext(subscriber):
            case Message(channel, heard):
                print(channel.parts[0], heard.payload.messages[0].loads())
            case Gap():
                print("catch up from the source")


read_products()
bill_speech()
asyncio.run(write_ledger())
asyncio.run(chat())
