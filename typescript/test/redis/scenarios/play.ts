// Plays the steps of one scenario.

import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { Redis } from "ioredis";
import { type Db, Rejection, RetryAfter } from "keyplan-runtime";
import { CONTEXT } from "../../../dist/operations/op.js";
import { keyless } from "../../../dist/transport/command.js";
import { gate, lifetime, open } from "../clients.js";
import { Cluster, run, serverFor, type Target, until } from "../servers.js";
import { FAILURE, perform, plain } from "./calls.js";
import { check, expand, words, yaml } from "./read.js";
import { relayFor } from "./relay.js";

const CONNECTING = /^(hello|auth|client|info|ping|role|select|echo)$/i;

/** Returns the user who makes a call, if that is not the default one. */
type UserFor = (call: string) => Promise<string | undefined>;

/** A call that has been started. */
interface Task {
  readonly db: Db;
  readonly stop: AbortController;
  /** The callbacks that wait for an answer, oldest first. */
  readonly waiting: { argument: unknown; answer(value: unknown): void }[];
  answersItself: boolean;
  ended?: Promise<unknown>;
  outcome?: { value: unknown };
}

export class Player {
  readonly #t: TestContext;
  readonly #tasks = new Map<string, Task>();
  readonly #clients = new Map<string, ReturnType<typeof open>>();
  #server: Target;
  /** Where the clients connect, and with what timeout. */
  #target: Target;
  #timeout = 10_000;
  #userFor: UserFor | undefined;
  #faults: Record<string, () => void> = {};
  #sent: string[][] = [];
  #calls = 0;
  #failed = { call: "", id: undefined as string | undefined };

  constructor(t: TestContext, server: Target, userFor?: UserFor) {
    this.#t = t;
    this.#server = server;
    this.#target = server;
    this.#userFor = userFor;
  }

  async play(steps: readonly string[]): Promise<void> {
    await this.#byHand("FLUSHALL");
    for (const step of steps) {
      await this.#step(expand(step).replace("$port", `${this.#server.port}`)).catch((cause) => {
        throw new Error(`${step}: ${cause.message}`, { cause });
      });
    }
    assert.doesNotMatch(this.#log(), /secret/);
  }

  async #step(step: string): Promise<void> {
    const [action = "", expected] = step.split(" -> ");
    const [first = "", second = "", ...more] = action.split(" ");
    const task = this.#tasks.get(first);
    if (first === "until") {
      const holds = () => this.#step(step.slice("until ".length)).then(() => true);
      await until("it holds", () => holds().catch(() => false)).catch(holds);
    } else if (first === "alone") {
      await this.#isolate(Number(second) || 10_000);
    } else if (first === "logged") {
      assert.ok(this.#log().includes(action.slice("logged ".length)), this.#log());
    } else if (action in this.#faults) {
      this.#faults[action]?.();
    } else if (second === "=") {
      this.#tasks.set(first, await this.#start(more.join(" ")));
    } else if (task && second) {
      await this.#tell(task, second, more.join(" ") || undefined);
    } else {
      check(await (task ? this.#finish(task) : this.#result(action)), expected);
    }
  }

  async #result(action: string): Promise<unknown> {
    if (/^[A-Z]/.test(action)) return this.#byHand(action);
    if (action.startsWith("stats ")) {
      const counts = this.#client(false, undefined).stats()[action.slice("stats ".length)];
      return plain(
        Object.fromEntries(Object.entries(counts ?? {}).filter(([, count]) => count > 0)),
      );
    }
    if (action === "sent") return this.#commands();
    if (action === "again")
      return this.#finish(await this.#start(this.#failed.call, this.#failed.id));
    if (action !== "calls") return this.#finish(await this.#start(action));
    const calls = this.#calls;
    this.#calls = 0;
    return calls;
  }

  async #start(text: string, retries?: string): Promise<Task> {
    const call = text.replace(/^other /, "");
    const db = this.#client(call !== text, await this.#userFor?.(call));
    const task: Task = { db, stop: lifetime(this.#t), waiting: [], answersItself: false };
    const callback = async (argument: unknown, given?: unknown) => {
      this.#calls += 1;
      let answer = given;
      if (answer === undefined && !task.answersItself) {
        const told = gate<unknown>();
        task.waiting.push({ argument, answer: told.open });
        answer = await told;
      }
      if (answer === "throw") throw FAILURE;
      if (answer === "reject") throw new Rejection("never");
      if (answer === "postpone") throw new RetryAfter(50);
      return answer;
    };
    this.#t.after(() => this.#release(task));
    task.ended = perform({ db, signal: task.stop.signal, retries, callback }, call)
      .catch((error) => {
        this.#failed = { call: text, id: error.operationId };
        return error;
      })
      .then((value) => (task.outcome = { value }));
    return task;
  }

  async #tell(task: Task, verb: string, text: string | undefined): Promise<void> {
    if (verb === "stops") return task.stop.abort();
    if (verb === "waits") {
      // A connection keeps its order, so each of these lets the call take one more step.
      const { router } = task.db[CONTEXT];
      for (let round = 0; round < 5; round++) await router.send(keyless("PING")).catch(() => {});
      return assert.deepEqual([task.outcome, task.waiting], [undefined, []]);
    }
    await until("it calls back", () => task.waiting.length > 0 || task.outcome);
    const [first = assert.fail(`it has ended: ${task.outcome?.value}`)] = task.waiting;
    if (verb === "gets") return check(plain(first.argument), text);
    task.waiting.shift();
    first.answer(verb === "returns" ? yaml(text ?? "") : verb.slice(0, -1));
  }

  #release(task: Task): void {
    task.answersItself = true;
    for (const { answer } of task.waiting.splice(0)) answer(undefined);
  }

  async #finish(task: Task): Promise<unknown> {
    this.#release(task);
    await task.ended;
    return plain(task.outcome?.value);
  }

  #client(isOther: boolean, username: string | undefined): Db {
    const name = `${isOther} ${username}`;
    const login = username === undefined ? {} : { username, password: "hush" };
    const db =
      this.#clients.get(name) ?? open(this.#t, this.#target, { timeout: this.#timeout, ...login });
    this.#clients.set(name, db);
    return db;
  }

  #log(): string {
    return [...this.#clients.values()].flatMap(({ log }) => log).join("\n");
  }

  async #byHand(line: string): Promise<unknown> {
    const [name = "", ...args] = words(line);
    const isForAll = this.#server instanceof Cluster && /^(FLUSHALL|SCRIPT)$/.test(name);
    const nodes = isForAll ? (this.#server as Cluster).nodes : [this.#server];
    const [reply] = await Promise.all(nodes.map((node) => run(node, name, ...args)));
    return reply ?? "none";
  }

  async #isolate(timeout: number): Promise<void> {
    const server = await serverFor(this.#t);
    const relay = await relayFor(this.#t, server);
    const admin = new Redis(server.url, { lazyConnect: true });
    const monitor = await admin.monitor();
    monitor.on("error", () => {});
    monitor.on("monitor", (_, words, source) => source !== "lua" && this.#sent.push(words));
    this.#t.after(() => monitor.disconnect());
    this.#server = server;
    this.#faults = relay.faults;
    this.#target = relay;
    this.#timeout = timeout;
    this.#userFor = undefined;
  }

  async #commands(): Promise<string[]> {
    await run(this.#server, "ECHO end");
    await until("the monitor has caught up", () => this.#sent.some((words) => words[1] === "end"));
    const commands = this.#sent.splice(0).filter(([name = ""]) => !CONNECTING.test(name));
    return commands.map(([name = "", first]) =>
      /^eval/i.test(name) ? "script" : `${name.toUpperCase()} ${first}`,
    );
  }
}
