// The four clients, each made as its users make it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as ioredis6 from "ioredis";
import * as ioredis5 from "ioredis5";
import {
  type Channel,
  type Db,
  type DbOptions,
  type ErrorKind,
  type Gap,
  KeyplanError,
  type Message,
  type Subscriber,
} from "keyplan-runtime";
import { connect as withIoredis } from "keyplan-runtime/ioredis";
import { connect as withNodeRedis } from "keyplan-runtime/node-redis";
import * as redis6 from "redis";
import * as redis5 from "redis5";
import type { Target } from "./servers.js";

interface Login {
  username?: string;
  password?: string;
}

export interface ClientKind {
  readonly name: string;
  connect(target: Target, login: Login, options: DbOptions): [Db, close: () => unknown];
}

const host = "127.0.0.1";
const ignore = () => {};

function ioredis(name: string, { Redis, Cluster }: typeof ioredis6): ClientKind {
  return {
    name,
    connect({ port, isCluster }, login, options) {
      const client = isCluster
        ? new Cluster([{ host, port }], { redisOptions: login })
        : new Redis({ host, port, ...login, enableReadyCheck: login.username === undefined });
      client.on("error", ignore);
      return [withIoredis(client, options), () => client.disconnect()];
    },
  };
}

function nodeRedis(name: string, { createClient, createCluster }: typeof redis6): ClientKind {
  return {
    name,
    connect({ port, isCluster }, login, options) {
      const url = `redis://${host}:${port}`;
      const client = isCluster
        ? createCluster({ rootNodes: [{ url }], defaults: login })
        : createClient({ url, ...login });
      client.on("error", ignore);
      // A socket that is still connecting would outlive `destroy`.
      const settled = Promise.race([
        client.connect().catch(ignore),
        sleep(1000, 0, { ref: false }),
      ]);
      const close = () => settled.then(() => client.isOpen && client.destroy());
      return [withNodeRedis(client, options), close];
    },
  };
}

export const IOREDIS = ioredis("ioredis 6", ioredis6);
export const NODE_REDIS = nodeRedis("node-redis 6", redis6);
export const CLIENTS = [
  ioredis("ioredis 5", ioredis5 as unknown as typeof ioredis6),
  IOREDIS,
  nodeRedis("node-redis 5", redis5 as unknown as typeof redis6),
  NODE_REDIS,
];

/** A `Db` whose client ends with the test, and the lines that it has logged. */
export function open(
  t: TestContext,
  target: Target,
  kind = IOREDIS,
  { timeout = 10_000, ...login }: Login & { timeout?: number } = {},
): Db & { log: string[] } {
  const log: string[] = [];
  const note = (line: string) => log.push(line);
  const [db, close] = kind.connect(target, login, { timeout, logger: { warn: note, error: note } });
  t.after(close);
  return Object.assign(db, { log });
}

/** The error that `work` must fail with. */
export async function failsWith(
  kind: ErrorKind,
  work: PromiseLike<unknown>,
): Promise<KeyplanError> {
  const error = await work.then(
    () => assert.fail(`expected an error of the kind ${kind}`),
    (error: unknown) => error,
  );
  if (!(error instanceof KeyplanError)) throw error;
  assert.equal(error.kind, kind, error.message);
  return error;
}

/** A promise, with the function that fulfils it. */
export function gate<T = void>(): Promise<T> & { open(value: T): void } {
  let open: (value: T) => void = ignore;
  const promise = new Promise<T>((resolve) => (open = resolve));
  return Object.assign(promise, { open });
}

/** Aborts when the test ends. */
export function lifetime(t: TestContext): AbortController {
  const controller = new AbortController();
  t.after(() => controller.abort());
  return controller;
}

/** The events of a subscriber, as they come. */
export function collect<K extends Channel>(subscriber: Subscriber<K>): (Message<K> | Gap)[] {
  const events: (Message<K> | Gap)[] = [];
  void (async () => {
    for await (const event of subscriber) events.push(event);
  })();
  return events;
}

/** Starts a process that consumes `jobs:a`, and is killed when it meets the job `poison`. */
export function consumeUntilCrash(t: TestContext, { port }: Target, poison: number) {
  const program = `
    import { Redis } from "ioredis";
    import { connect } from "keyplan-runtime/ioredis";
    import { jobs } from "../generated/roles.js";
    await jobs({ id: "a" }).consume(connect(new Redis(${port}, "${host}")), "work", {}, ({ n }) => {
      if (n === ${poison}) process.kill(process.pid, "SIGKILL");
    });`;
  const options = { cwd: new URL(".", import.meta.url), stdio: "ignore" } as const;
  const child = spawn(process.execPath, ["--input-type=module", "--eval", program], options);
  t.after(() => child.kill());
  return child;
}

export const range = (length: number) => Array.from({ length }, (_, index) => index);
