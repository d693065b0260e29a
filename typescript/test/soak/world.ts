// What the workloads and the faults share.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { type Db, KeyplanError } from "keyplan-runtime";

/** All must work again this soon after a fault: three seconds, and time for a loaded machine. */
export const RECOVERY = 15_000;
/** When a recovery has taken this long, the writers that have recovered wait for the rest. */
const GIVE_WAY_AFTER = 1500;
/** No call may take longer, whatever the fault. */
const LONGEST_CALL = 20_000;

export const now = () => performance.now();

/** Something that runs during the faults, and checks what it sees. */
export type Workload = (world: World) => void | Promise<void>;

export class World {
  /** Returns integers below a bound. */
  readonly random: (bound: number) => number;
  /** The keys and sharded channels whose slots the faults aim at. */
  readonly keys: string[] = [];
  /** Run after each fault, and with `isLast` once more at the end. */
  readonly checks: ((isLast: boolean) => Promise<void>)[] = [];
  /** Until then, two servers may each be taken for the primary. */
  splitUntil = 0;
  /** Until then, Redis may refuse the password. */
  rotationUntil = 0;
  isOver = false;
  readonly name: string;
  /** Two, as two processes would have. */
  readonly #dbs: readonly Db[];
  readonly #start = now();
  /** For each thing that must recover, when its latest success began. */
  readonly #successes = new Map<string, number>();
  readonly #counts: Record<string, number> = {};
  #failure: unknown;
  #disturbances = 0;
  #calmSince = now();
  #recoveringSince = Infinity;
  #slowestRecovery = 0;

  constructor(name: string, dbs: readonly Db[], random: (bound: number) => number) {
    this.name = name;
    this.#dbs = dbs;
    this.random = random;
    // A machine that stops this process for a while is a disturbance too.
    this.repeat(0, async () => {
      const before = now();
      await sleep(100);
      if (now() - before > 350) this.#calmSince = now();
    });
  }

  get db(): Db {
    return this.#dbs[this.random(this.#dbs.length)] as Db;
  }

  /** Runs `step` again and again, with pauses of up to `pause` milliseconds. It must not throw. */
  repeat(pause: number, step: (round: number) => Promise<unknown>): void {
    const loop = async () => {
      for (let round = 0; !this.isOver; round++) {
        await step(round);
        await sleep(this.random(pause + 1));
      }
    };
    loop().catch((error) => this.fail(error));
  }

  fail(error: unknown): void {
    if (!this.isOver) this.#failure ??= error;
  }

  note(text: string): void {
    console.log(`${this.name.padEnd(8)} ${((now() - this.#start) / 1000).toFixed(2)} s  ${text}`);
  }

  count(what: string): void {
    this.#counts[what] = (this.#counts[what] ?? 0) + 1;
  }

  /** Names something that must succeed after each fault. Returns the function that reports that. */
  mustRecover(what: string): (began: number) => void {
    this.#successes.set(what, 0);
    return (began) => this.#successes.set(what, Math.max(this.#successes.get(what) ?? 0, began));
  }

  /** A writer awaits this after a success. On a slow machine, no read might otherwise be a hit. */
  async giveWay(began: number): Promise<void> {
    const isDue = (since: number) => began >= since && now() - since > GIVE_WAY_AFTER;
    while (isDue(this.#recoveringSince) && !this.isOver) await sleep(25);
  }

  /** Awaits a call of keyplan, which must end in time. Returns nothing if a fault made it fail. */
  async call<T>(call: PromiseLike<T>): Promise<{ value: T } | undefined> {
    const hung = new Error("a call never ended");
    const timer = setTimeout(() => this.fail(hung), LONGEST_CALL);
    const began = now();
    try {
      const value = await call;
      this.count("calls");
      return { value };
    } catch (error) {
      if (!(error instanceof KeyplanError && this.#isExcused(error, began))) throw error;
      this.count(`errors of ${error.code ?? error.kind}`);
      return undefined;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Repeats a call that is safe to repeat, until it succeeds. */
  async untilOk<T>(call: () => PromiseLike<T>): Promise<T> {
    for (;;) {
      const result = await this.call(call());
      if (result) return result.value;
      assert.ok(!this.isOver);
      await sleep(50 + this.random(100));
    }
  }

  /** Waits until nothing is `missing`. Fails after `limit`, or if a workload has failed. */
  async expect(limit: number, what: string, missing: () => string[]): Promise<void> {
    for (const end = now() + limit; ; await sleep(50)) {
      if (this.#failure) throw this.#failure;
      if (missing().length === 0) return;
      assert.ok(now() < end, `${what}, after ${limit} ms: ${missing().join("; ")}`);
    }
  }

  /** Waits until everything has had a success that began after now. */
  async expectRecovery(after: string): Promise<void> {
    const start = now();
    this.#recoveringSince = start;
    await this.expect(RECOVERY, "not recovered", () =>
      [...this.#successes].filter(([, began]) => began < start).map(([what]) => what),
    );
    this.#recoveringSince = Infinity;
    this.#slowestRecovery = Math.max(this.#slowestRecovery, now() - start);
    this.note(`  recovered ${Math.round(now() - start)} ms after ${after}`);
  }

  /** Runs something during which calls may fail, and after which an event may come twice. */
  async disturb(disturbance: () => Promise<void>): Promise<void> {
    this.#disturbances += 1;
    await disturbance();
    this.#disturbances -= 1;
    this.#calmSince = now();
  }

  isCalmSince(moment: number): boolean {
    return this.#disturbances === 0 && this.#calmSince < moment;
  }

  report(): void {
    const slowest = Math.round(this.#slowestRecovery);
    this.note(`passed, the slowest recovery in ${slowest} ms: ${JSON.stringify(this.#counts)}`);
  }

  #isExcused({ kind, code = "" }: KeyplanError, began: number): boolean {
    if (code === "WRONGPASS") return began < this.rotationUntil;
    const isRefusal = ["OOM", "READONLY", "MASTERDOWN", "UNBLOCKED"].includes(code);
    return kind === "Timeout" || kind === "Connection" || isRefusal;
  }
}
