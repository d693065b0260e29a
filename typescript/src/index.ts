/// <reference lib="es2020" preserve="true" />
export { Json } from "./codec/json.js";
export type { Brand, Checked, EnumSchema, Schema } from "./codec/schema.js";
export { PreciseDate } from "./codec/time.js";
export {
  type AccessOptions,
  type ConnectOptions,
  connect,
  type SentinelSettings,
  type Settings,
} from "./connect.js";
export type { Db, DbOptions } from "./db.js";
export { type ErrorKind, KeyplanError } from "./error.js";
export { Invalid } from "./invalid.js";
export type {
  AmbiguousEntry,
  Entry,
  FixedEntry,
  Keyspace,
  Parser,
  Selection,
} from "./key/entry.js";
export type { Key } from "./key/key.js";
export type { Rate } from "./key/spec.js";
export type { LogFields, Logger } from "./log.js";
export type { NearCache, NearOptions } from "./near/cache.js";
export type { NearStats } from "./near/tracker.js";
export type { Operation, Tracer } from "./observer.js";
export type { Charge } from "./operations/billing.js";
export type { Taken } from "./operations/limit.js";
export type { Loaded } from "./operations/load.js";
export type { Held, Holder, HoldOptions } from "./operations/lock.js";
export type { Runner } from "./operations/op.js";
export type { Pages } from "./operations/pages.js";
export type { Range } from "./operations/range.js";
export type { WaitOptions } from "./operations/waiting.js";
export type {
  Channel,
  Gap,
  Message,
  Subscriber,
  SubscriberOptions,
  SubscriberStats,
} from "./pubsub/subscriber.js";
export type { Member } from "./roles/member.js";
export type { Added, AddOptions, MeterOptions, Reset, Settled, Subtracted } from "./roles/meter.js";
export type { Scored } from "./roles/sorted-set.js";
export type { Backlog } from "./roles/stream.js";
export type { EntryStats } from "./stats.js";
export type { ConsumerStats } from "./stream/client.js";
export type { ConsumerOptions } from "./stream/consumer.js";
export type { DeadLetter, StreamEntry } from "./stream/entries.js";
export { type Delivery, type Handler, Rejection, RetryAfter } from "./stream/handler.js";
export type { Credentials } from "./transport/credentials.js";
