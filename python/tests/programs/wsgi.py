"""An application for gunicorn, whose `db` and near cache are used before the workers are forked."""

import json
import os

from generated import roles
from keyplan_runtime import Db

db = Db(os.environ["REDIS_URL"], timeout=60)
near = roles.push_cache.connect(db)
near.get_or_load(roles.balance(id="shared"), lambda: 1)


def application(request, respond):
    _, action, name = request["PATH_INFO"].split("/")
    if action == "load":
        result = roles.balance(id=name).get_or_load(db, lambda: int(name))
        roles.usage(id="requests").add(db, 1)
    elif action == "near":
        near.sync()
        result = near.get(roles.balance(id=name))
    elif action == "pop":
        result = roles.queue(id=name).pop_front_within(db, 60)
    else:
        result = roles.queue(id=name).push_back(db, 7)
    respond("200 OK", [])
    return [json.dumps([os.getpid(), result]).encode()]
