"""A FastAPI application, whose requests and responses are generated records."""

import os
from contextvars import ContextVar

from fastapi import FastAPI

from generated import cases, roles
from keyplan_runtime import AsyncDb, Db

db, adb = Db(os.environ["REDIS_URL"], timeout=60), AsyncDb(os.environ["REDIS_URL"], timeout=60)
request_id: ContextVar[str] = ContextVar("request_id")
app = FastAPI()


@app.get("/notes/{id}")
async def note(id: str) -> roles.Note:
    async def load() -> roles.Note:
        await roles.usage(id="loads").add(adb, 1)
        return roles.Note(text=request_id.get(), tags=[])

    request_id.set(id)
    return await roles.cached_note(id=id).get_or_load(adb, load)


@app.put("/sample")
def sample(sample: cases.Sample) -> cases.Sample | None:
    cases.sample_at().set(db, sample)
    return cases.sample_at().get(db)


@app.get("/open")
def open_record() -> cases.Open | None:
    return cases.open_at().get(db)
