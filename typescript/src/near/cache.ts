// A service's near cache: values in this process's memory, which Redis keeps current.

import { type Context, checkLayout, operate } from "../context.js";
import type { Db, Found, InputOf, Loadable, Pairs, ValueOf } from "../db.js";
import { KeyplanError } from "../error.js";
import { about, Invalid } from "../invalid.js";
import type { BaseKey, Key } from "../key/key.js";
import type { Params } from "../key/pattern.js";
import type { Spec } from "../key/spec.js";
import { checkTtl } from "../operations/expiry.js";
import { read } from "../operations/fills.js";
import { formOf } from "../operations/form.js";
import { getOrLoad, getOrLoadMany, type Reader } from "../operations/load.js";
import { readOne } from "../operations/many.js";
import { contextOf, countLookup, fail, finish, perform } from "../operations/op.js";
import type { AnySpec } from "../operations/params.js";
import { Call } from "../operations/plan.js";
import { readContents } from "../operations/shapes.js";
import type { Command } from "../transport/command.js";
import { isMissing, type Outcome } from "../transport/reply.js";
import { keepingAlive, MAX_DELAY } from "../transport/wait.js";
import type { NearSpec } from "./spec.js";
import { type NearStats, Tracker } from "./tracker.js";

/** Settings of a near cache that are chosen when it connects. */
export interface NearOptions {
  /** Replaces the registry's mode, for a canary or a rollback. With `off`, nothing is held. */
  readonly mode?: "broadcast" | "keys" | "off" | undefined;
  /**
   * How often the connections are checked, in milliseconds. If one has not answered for three times
   * as long, nothing is served from memory. The default is 1000.
   */
  readonly heartbeat?: number | undefined;
}

/** A service's `near_cache`, which holds the keys `K`. `Prefix` has the parts of the registry's. */
export interface NearCacheDeclaration<K, Prefix = void> {
  /** Turns tracking on, over connections of its own. It succeeds while Redis is down. */
  connect(
    db: Db,
    ...options: [Prefix] extends [object]
      ? [options: NearOptions & { readonly prefix: Prefix }]
      : [options?: NearOptions]
  ): Promise<NearCache<K>>;
}

/** Declares a near cache. Its declaration is evaluated when it connects. */
export function nearCache<K, Prefix>(declare: () => NearSpec): NearCacheDeclaration<K, Prefix> {
  return { connect: async (db, ...[options]) => NearCache.start(db, declare(), options ?? {}) };
}

type Settable<K> = K & { set(db: Db, value: never): Promise<void> };

/**
 * Reads the keys `K` from memory where it can. Each read returns a value of its own.
 *
 * After a write through its `Db`, no read sees the older value. Another client's write arrives a
 * moment after Redis has acknowledged it.
 */
export class NearCache<K> {
  readonly #db: Db;
  readonly #context: Context;
  readonly #writesThrough: boolean;
  readonly #held: ReadonlySet<Spec>;
  readonly #tracker: Tracker;
  readonly #leaveDb: () => void;

  private constructor(db: Db, spec: NearSpec, tracker: Tracker) {
    this.#db = db;
    this.#context = contextOf(db);
    this.#writesThrough = spec.writeThrough === true;
    this.#held = new Set(spec.entries.map((entry) => entry.spec));
    this.#tracker = tracker;
    this.#leaveDb = this.#context.lifecycle.onClosing(this.close);
    this.#context.nearCaches.add(tracker);
    if (this.#context.closing.aborted) this.close();
  }

  /** @internal */
  static async start<K>(
    db: Db,
    spec: NearSpec,
    { mode = spec.mode, heartbeat = 1000, prefix }: NearOptions & { prefix?: unknown },
  ): Promise<NearCache<K>> {
    const context = contextOf(db);
    for (const entry of spec.entries) checkLayout(context, entry.spec);
    if (!(heartbeat >= 1 && heartbeat <= MAX_DELAY)) {
      throw new Invalid(`a \`heartbeat\` from 1 to ${MAX_DELAY} milliseconds`, [], spec.service);
    }
    const prefixes = prefixesOf(spec, mode, prefix as Params | undefined);
    const tracker = new Tracker(context, spec, { prefixes, heartbeat });
    const cache = new NearCache<K>(db, spec, tracker);
    if (mode === "off" || context.closing.aborted) return cache;
    await keepingAlive(tracker.start()).catch((error) => {
      cache.close();
      throw error;
    });
    return cache;
  }

  /** Reads a string or a whole hash. A missing key is held too, and concurrent misses share a read. */
  async get<One extends K>(key: One): Promise<Found<One>> {
    const own = this.#checked(key);
    const value = this.#valueOf(own);
    if (value !== undefined) return value as Found<One>;
    const [context, call] = [this.#context, new Call<Found<One>>(own, "getMany")];
    return operate(context, { name: "get", entry: own.entry, key: own.key }, async (span) => {
      const outcome = await this.#read(own, call.command);
      if (outcome instanceof KeyplanError) return fail(context, call, outcome, span);
      return finish(context, call, outcome, span);
    });
  }

  /** The key's own `getOrLoad`, which first looks in memory. */
  getOrLoad<One extends K & Loadable>(
    key: One,
    load: () => InputOf<One> | PromiseLike<InputOf<One>>,
  ): Promise<ValueOf<One>>;
  getOrLoad<One extends K & Loadable>(
    key: One,
    load: () => InputOf<One> | undefined | PromiseLike<InputOf<One> | undefined>,
  ): Promise<ValueOf<One> | undefined>;
  async getOrLoad(key: K, load: () => unknown): Promise<unknown> {
    const own = this.#checked(key);
    // A mistake is refused on a hit too, so that it does not wait for the first miss.
    formOf(own.spec, "getOrLoad");
    checkTtl(own, true);
    const value = this.#valueOf(own);
    if (value !== undefined) return value;
    const loader = async () => ({ value: await load() });
    return getOrLoad(this.#db, own, "getOrLoad", loader, this.#readBeforeLoad);
  }

  /** The `getOrLoadMany` of a `Db`, which first looks in memory. */
  async getOrLoadMany<One extends K & Loadable>(
    keys: Iterable<One>,
    load: (missing: One[]) => Pairs<NoInfer<One>> | PromiseLike<Pairs<NoInfer<One>>>,
  ): Promise<(ValueOf<One> | undefined)[]> {
    const checked = Array.from(keys, (key) => this.#checked(key));
    return getOrLoadMany(this.#context, checked, load, this.#readBeforeLoad) as never;
  }

  /** The key's own `set`. With `write_through`, it then reads the value into memory. */
  async set<One extends Settable<K>>(key: One, value: Parameters<One["set"]>[1]): Promise<void> {
    const own = this.#checked(key);
    await perform(this.#db, own, "set", [value]);
    if (this.#writesThrough) await this.#tracker.fetch(own);
  }

  /** Waits until it has seen every write that Redis has acknowledged to any client. */
  sync(): Promise<void> {
    return keepingAlive(this.#tracker.sync());
  }

  /** The counts so far. */
  stats(): NearStats {
    return this.#tracker.stats;
  }

  /** Empties it and closes its connections. Later reads go to Redis. Closing the `Db` does this too. */
  readonly close = (): void => {
    this.#leaveDb();
    this.#context.nearCaches.delete(this.#tracker);
    this.#tracker.close();
  };

  async [Symbol.asyncDispose](): Promise<void> {
    this.close();
  }

  #checked(key: unknown): BaseKey {
    if (this.#held.has((key as BaseKey | undefined)?.spec as Spec)) return key as BaseKey;
    throw new Invalid("a key that the near cache declares", [], (key as Key | undefined)?.entry);
  }

  /** A hit that nobody observes skips the steps of an operation, which take as long as the rest. */
  #valueOf(key: BaseKey): unknown {
    const copy = this.#context.observer ? undefined : this.#tracker.copyOf(key.key);
    if (copy === undefined || isMissing(copy.contents)) return undefined;
    this.#tracker.counts.hits += 1;
    countLookup(this.#context, key.entry, true);
    return readContents(copy.contents, key.spec as AnySpec);
  }

  readonly #readBeforeLoad: Reader = (key) => this.#read(key, read(key));

  async #read(key: BaseKey, command: Command): Promise<Outcome> {
    const copy = this.#tracker.copyOf(key.key);
    this.#tracker.counts[copy ? "hits" : "misses"] += 1;
    if (copy) return copy.contents;
    if (this.#context.invalidations.covers(key)) return null;
    const contents = await this.#tracker.fetch(key);
    return contents === undefined ? readOne(this.#context, key, command) : contents;
  }
}

/** The prefixes that a broadcast covers, as Redis takes them: none begins with another. */
function prefixesOf(spec: NearSpec, mode: unknown, parts: Params | undefined): string[] {
  try {
    if (mode === "keys" || mode === "off") return [];
    if (mode !== "broadcast") throw new Invalid("a `mode` of `broadcast`, `keys` or `off`");
    const start = spec.prefix?.fill(parts).key ?? "";
    const all = [...spec.prefixes, ...(spec.prefixesAfter ?? []).map((own) => start + own)];
    if (all.length === 0) {
      throw new Invalid("`mode: broadcast` in the registry, which derives the prefixes for it");
    }
    const isCovered = (text: string) => all.some((other) => other < text && text.startsWith(other));
    return [...new Set(all)].filter((text) => !isCovered(text)).sort();
  } catch (error) {
    throw about(error, spec.service);
  }
}
