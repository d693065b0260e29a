// What the tests do as users of the package.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { promisify } from "node:util";
import {
  type Channel,
  type ConnectOptions,
  connect,
  type Db,
  type ErrorKind,
  type Gap,
  KeyplanError,
  type Message,
  type Subscriber,
} from "keyplan-runtime";
import type { Target } from "./servers.js";

const host = "127.0.0.1";
const ignore = () => {};

interface Options extends Omit<ConnectOptions, "logger"> {
  readonly username?: string;
  readonly password?: string;
}

/** A `Db` that is closed with the test, and the lines that it has logged. */
export function open(
  t: TestContext,
  { port, isCluster, sentinelName }: Target,
  { username, password, ...options }: Options = {},
): Db & { log: string[] } {
  const log: string[] = [];
  const note = (line: string) => log.push(line);
  const url = `redis://${host}:${port}`;
  const single = sentinelName ? { sentinel: { name: sentinelName, urls: [url] } } : { url };
  const db = connect({
    ...(isCluster ? { cluster: url } : single),
    timeout: 10_000,
    credentials: { username, password },
    logger: { warn: note, error: note },
    ...options,
  });
  // A test may leave a loader or a handler hanging.
  t.after(() => void db.close());
  return Object.assign(db, { log });
}

export const succeeds = (work: Promise<unknown>) => work.then(() => true).catch(() => false);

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
    import { connect } from "keyplan-runtime";
    import { jobs } from "../generated/roles.js";
    await jobs({ id: "a" }).consume(connect("redis://${host}:${port}"), "work", {}, ({ n }) => {
      if (n === ${poison}) process.kill(process.pid, "SIGKILL");
    });`;
  const options = { cwd: new URL(".", import.meta.url), stdio: "ignore" } as const;
  const child = spawn(process.execPath, ["--input-type=module", "--eval", program], options);
  t.after(() => child.kill());
  return child;
}

/** Starts a process, and returns the function that sends it a line and reads its answer in JSON. */
export function peerFor(t: TestContext, program: string, ...args: string[]) {
  const peer = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  t.after(() => peer.kill());
  const answers = createInterface(peer.stdout)[Symbol.asyncIterator]();
  return async (...words: unknown[]): Promise<unknown> => {
    const spelled = words.map((word) => (typeof word === "string" ? word : JSON.stringify(word)));
    peer.stdin.write(`${spelled.join(" ")}\n`);
    return JSON.parse((await answers.next()).value);
  };
}

/** Runs a module in a process that must end by itself, and returns what it has printed. */
export async function runProgram(program: string): Promise<string> {
  const options = { cwd: new URL(".", import.meta.url), timeout: 60_000 };
  const args = ["--input-type=module", "--eval", program];
  return (await promisify(execFile)(process.execPath, args, options)).stdout;
}

export const range = (length: number) => Array.from({ length }, (_, index) => index);
