/// <reference lib="esnext.disposable" preserve="true" />

import { type Context, operate } from "./context.js";
import type { Selection } from "./key/entry.js";
import type { Key } from "./key/key.js";
import { Lifecycle } from "./lifecycle.js";
import { CONSOLE, type Logger } from "./log.js";
import { Observer, type Operation, type Tracer } from "./observer.js";
import { billAll, type Debit } from "./operations/billing.js";
import { get } from "./operations/fills.js";
import { Invalidations } from "./operations/invalidations.js";
import { listKeys } from "./operations/listing.js";
import { getOrLoadMany } from "./operations/load.js";
import { getMany } from "./operations/many.js";
import { CONTEXT, type Op, RUN, type Runner, run } from "./operations/op.js";
import { Order } from "./operations/order.js";
import { randomId } from "./operations/params.js";
import { transaction } from "./operations/transaction.js";
import {
  type Channel,
  type Channels,
  Subscriber,
  type SubscriberOptions,
} from "./pubsub/subscriber.js";
import { type EntryStats, Stats } from "./stats.js";
import { Connections } from "./transport/connections.js";
import type { Deployment } from "./transport/endpoint.js";
import type { State } from "./transport/link.js";
import { MAX_DELAY } from "./transport/wait.js";

/** Settings of a `Db`. */
export interface DbOptions {
  /**
   * For how many milliseconds Redis may be silent before it counts as down. A large request gets a
   * second more for each megabyte. The default is 2000.
   */
  readonly timeout?: number;
  /** The default is `console`. */
  readonly logger?: Logger;
  /** A tracer of `@opentelemetry/api`, which gets a span for each operation. */
  readonly tracer?: Tracer | undefined;
  /**
   * Called before each operation, for tests. If it throws, the operation fails with that error and
   * sends nothing. If it returns a promise, the operation waits for that.
   */
  readonly onOperation?: ((operation: Operation) => unknown) | undefined;
}

/** A string or a hash. A meter has `get` too, and is none of them. */
type Readable = { get(db: Db): Promise<unknown>; reset?: never } | { all(db: Db): unknown };

/** What a read of the whole key `K` returns. */
export type Found<K> = K extends { all(db: Db): Promise<Iterable<[string, infer V]> | undefined> }
  ? Map<string, V> | undefined
  : K extends { get(db: Db): Promise<infer V> }
    ? V
    : never;

export type Loadable = Key<string, object> & { getOrLoad(db: Db, load: never): Promise<unknown> };
export type ValueOf<K extends Loadable> = Exclude<Awaited<ReturnType<K["getOrLoad"]>>, undefined>;
export type InputOf<K extends Loadable> = K["getOrLoad"] extends (
  db: Db,
  load: () => infer R,
) => unknown
  ? Exclude<Awaited<R>, undefined>
  : never;
export type Pairs<K extends Loadable> = Iterable<readonly [K, InputOf<K> | undefined]>;

/** Where a client holds its connections, by timeout. Every copy of this package finds them there. */
const CONNECTIONS = Symbol.for("keyplan.connections.1");

/** What each `Db` on the same connections knows of their caches. */
const caches = new WeakMap<
  Connections,
  Pick<Context, "id" | "flights" | "order" | "invalidations" | "nearCaches" | "stats">
>();

/**
 * A service's way to Redis. Pass it to any operation.
 *
 * It connects when it is first used, mends its connections and follows a failover. It never resends
 * a command after a lost reply.
 */
export class Db {
  /** Only for the compiler, as in `Runner`. */
  declare readonly "pass the db that connect returns, not a Redis client": never;
  readonly [CONTEXT]: Context;

  private constructor(connections: Connections, options: DbOptions) {
    const { logger = CONSOLE, tracer, onOperation } = options;
    const { router, spares } = connections;
    const lifecycle = new Lifecycle();
    const observer = tracer || onOperation ? new Observer(tracer, onOperation) : undefined;
    const { closing } = lifecycle;
    const shared = caches.get(connections) ?? {
      id: randomId(),
      flights: new Map(),
      order: new Order(),
      stats: new Stats(),
      nearCaches: new Set(),
      invalidations: new Invalidations(router),
    };
    caches.set(connections, shared);
    this[CONTEXT] = {
      connections,
      router,
      spares,
      logger,
      lifecycle,
      closing,
      observer,
      ...shared,
    };
  }

  /** @internal */
  static open(deployment: Deployment, options: DbOptions): Db {
    const { logger = CONSOLE } = options;
    return new Db(new Connections(deployment, timeoutOf(options), logger), options);
  }

  /**
   * Like `open`, but another call for the same client opens nothing new. `copySettings` gets the
   * function to call when the client is closed, or its settings change.
   *
   * @internal
   */
  static ofClient(
    client: object,
    options: DbOptions,
    copySettings: (reset: () => void) => Deployment,
  ): Db {
    const { logger = CONSOLE } = options;
    const timeout = timeoutOf(options);
    if (!(CONNECTIONS in client)) Object.defineProperty(client, CONNECTIONS, { value: new Map() });
    const known: Map<number, Connections> = Reflect.get(client, CONNECTIONS);
    if (!known.has(timeout)) {
      const deployment = copySettings(() => known.get(timeout)?.reset());
      known.set(timeout, new Connections(deployment, timeout, logger));
    }
    return new Db(known.get(timeout) as Connections, options);
  }

  /**
   * Ends subscribers, consumers and waiting pops, waits for every operation and handler that has
   * started, and closes the connections. Later operations fail.
   */
  async close(): Promise<void> {
    const { lifecycle, connections, invalidations, logger } = this[CONTEXT];
    await lifecycle.close();
    await invalidations.close(logger);
    connections.reset();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /**
   * Checks that Redis answers and accepts the login. In a cluster it asks one primary. It does not
   * wait for a reconnect.
   */
  async ping(): Promise<void> {
    const context = this[CONTEXT];
    await operate(context, { name: "ping" }, () => context.router.send(get("", "PING", [])));
  }

  /** Whether Redis can be reached, as far as is known. If not, this starts an attempt to connect. */
  state(): State | "closed" {
    const { closing, router } = this[CONTEXT];
    return closing.aborted ? "closed" : router.state();
  }

  /** The counts of each entry that has counted something, by its name in the registry. */
  stats(): Record<string, EntryStats> {
    return this[CONTEXT].stats.snapshot();
  }

  [RUN]<T>(plan: () => Op<T>): Promise<T> {
    return run(this[CONTEXT], plan);
  }

  /** Reads many strings or hashes, in any cluster slots. The results are in the order of the keys. */
  getMany<K extends Readable>(keys: Iterable<K>): Promise<Found<K>[]> {
    return getMany(this[CONTEXT], keys) as Promise<Found<K>[]>;
  }

  /**
   * Reads many keys of a cache, and calls `load` once with those that are missing.
   *
   * The results are in the order of `keys`. A key that `load` leaves out is `undefined`, and
   * nothing is stored for it. All that `getOrLoad` promises holds for each key.
   */
  getOrLoadMany<K extends Loadable>(
    keys: Iterable<K>,
    load: (missing: K[]) => Pairs<NoInfer<K>> | PromiseLike<Pairs<NoInfer<K>>>,
  ): Promise<(ValueOf<K> | undefined)[]> {
    return getOrLoadMany(this[CONTEXT], keys, load) as Promise<(ValueOf<K> | undefined)[]>;
  }

  /**
   * Returns each selected key that exists, or each selected channel that has a subscriber, once and
   * in order. It scans every primary, so it is for jobs and not for requests.
   */
  keys<K extends { exists: unknown } | { len: unknown } | { publish: unknown }>(
    selection: Selection<K>,
  ): Promise<K[]> {
    return listKeys(this[CONTEXT], selection);
  }

  /**
   * Bills each selected meter as its own `bill` does, and the charges of those that have expired.
   * It scans the whole keyspace, so it is for a periodic job. Returns how many charges there were.
   */
  bill<K extends { bill: unknown }>(
    meters: Selection<K>,
    options: { readonly unit: bigint | number },
    debit: Debit<K>,
  ): Promise<number> {
    return billAll(this, meters, options?.unit, debit);
  }

  /**
   * Runs the operations that `build` starts on `tx` with nothing in between, and returns their results.
   *
   * Nothing is sent if one has invalid input, or if their keys are in different cluster slots and the
   * registry does not say `cluster: false`. Redis does not roll back, so one that fails on the server
   * does not undo the others.
   */
  transaction<const T extends readonly unknown[]>(
    build: (tx: Runner) => T,
  ): Promise<{ -readonly [P in keyof T]: Awaited<T[P]> }> {
    return transaction(this[CONTEXT], build) as never;
  }

  /**
   * Listens to channels, or to all that an entry's `all` selects, on a connection of its own.
   *
   * It ends once the subscriptions stand. While Redis is down it succeeds too, and a gap tells
   * when they stand.
   */
  subscribe<K extends Channel>(
    channels: Channels<K>,
    options: SubscriberOptions = {},
  ): Promise<Subscriber<K>> {
    return Subscriber.start(this[CONTEXT], channels, options);
  }
}

function timeoutOf({ timeout = 2000 }: DbOptions): number {
  if (typeof timeout === "number" && timeout >= 1 && timeout <= MAX_DELAY) return timeout;
  throw new RangeError(`\`timeout\` must be a number from 1 to ${MAX_DELAY} milliseconds`);
}
