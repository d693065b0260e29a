"""All that generated modules use.

The name carries the version of this vocabulary, so a module from a generator that this package
does not match fails to import. Run `keyplan gen` again when that happens.
"""

from ._batch import Queue as Queue
from ._batch import Queued as Queued
from ._batch import Runner as Runner
from ._db import AsyncDb as AsyncDb
from ._db import Db as Db
from ._keys import Entry as Entry
from ._keys import Field as Field
from ._keys import Key as Key
from ._keys import Selection as Selection
from ._keys import TakesOptionalTtl as TakesOptionalTtl
from ._keys import TakesRate as TakesRate
from ._keys import TakesTtl as TakesTtl
from ._markers import Readable as Readable
from ._near import NearCacheDeclaration as NearCacheDeclaration
from ._registry import Model as Model
from ._registry import Record as Record
from ._registry import Registry as Registry
from ._registry import Variant as Variant
from ._steps import Bill as Bill
from ._steps import Consume as Consume
from ._steps import GetOrLoad as GetOrLoad
from ._steps import GetOrLoadWithTtl as GetOrLoadWithTtl
from ._steps import Hold as Hold
from ._steps import Subscribe as Subscribe
from ._steps import Update as Update
from ._values import Async as Async
from ._values import Json as Json
from ._values import Member as Member
from ._values import Missing as Missing
from ._values import NotCached as NotCached
from ._values import UnknownFields as UnknownFields
from .operations import *  # noqa: F403
