// Each appended event is handled or becomes one dead letter, and only a fault repeats it.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { type Delivery, KeyplanError, Rejection } from "keyplan-runtime";
import * as k from "../generated/roles.js";
import { now, type World } from "./world.js";

const MAX_ATTEMPTS = 3;
/** Time for every attempt of an event, with takeovers in between. */
const LAST_ATTEMPT = 30_000;
/** No event lives through this many milliseconds of faults. */
const OLD = 90_000;

/** How many calls of the handler each kind of event takes. */
const CALLS = { good: 1, rejected: 1, failsOnce: 2, hangsOnce: 2, alwaysFails: MAX_ATTEMPTS };

function natureOf(n: number): keyof typeof CALLS {
  if (n % 100 === 7) return "hangsOnce";
  if (n % 50 === 11) return "alwaysFails";
  if (n % 50 === 13) return "rejected";
  return n % 10 === 5 ? "failsOnce" : "good";
}

interface Fate {
  readonly began: number;
  calls: number;
  isHandled: boolean;
  /** Known once the append was acknowledged, or a handler has seen the event. */
  id?: string;
  letter?: string;
}

export function streams(world: World): void {
  const stream = k.soaked();
  const handled = world.mustRecover("events");
  const fates: Fate[] = [];
  const fateOf = (n: number, id: string) => {
    const fate = fates[n] ?? assert.fail("nobody appended this event");
    fate.id ??= id;
    if (fate.id !== id) world.fail(new Error("one append made two entries"));
    return fate;
  };
  world.keys.push(stream.key);

  world.repeat(300, async (round) => {
    // Now and then a burst, so that consumers hold batches.
    for (let count = round % 100 === 0 ? 20 : 1; count > 0; count--) {
      const n = fates.push({ began: now(), calls: 0, isHandled: false }) - 1;
      const appended = await world.call(stream.append(world.db, { n }));
      if (appended) fateOf(n, appended.value);
    }
  });

  const handle = async ({ n }: k.Job, { id }: Delivery) => {
    const [fate, nature] = [fateOf(n, id), natureOf(n)];
    const call = ++fate.calls;
    const isRepeat = call > CALLS[nature];
    if (isRepeat && world.isCalmSince(fate.began)) world.fail(new Error(`event ${n} came again`));
    world.count(isRepeat ? "repeated calls" : "handler calls");
    await sleep(nature === "hangsOnce" && call === 1 ? 3000 : n % 7);
    if (nature === "rejected") throw new Rejection("never");
    if (nature === "alwaysFails" || (nature !== "good" && call === 1)) throw new Error(nature);
    fate.isHandled = true;
    handled(fate.began);
  };
  for (const concurrency of [1, 4]) {
    // A consumer that fails to recover must not be hidden by one that replaces it.
    world.repeat(100, async () => {
      const began = now();
      const signal = AbortSignal.timeout(world.random(concurrency === 1 ? 120_000 : 10_000));
      try {
        const { lost } = await stream.consume(world.db, "work", { signal, concurrency }, handle);
        assert.equal(lost, 0, "a pending entry was trimmed");
      } catch (error) {
        const wasRefused = began < world.rotationUntil && Object(error).code === "WRONGPASS";
        if (!(error instanceof KeyplanError && (signal.aborted || wasRefused))) throw error;
        await world.disturb(async () => world.count("unclean shutdowns"));
      }
    });
  }

  world.repeat(2000, async () => {
    const letters = await world.call(stream.deadLetters(world.db, {}, 100));
    for (const letter of letters?.value ?? []) {
      const { n } = letter.event as k.Job;
      const fate = fateOf(n, letter.originalId);
      fate.letter ??= letter.id;
      assert.equal(fate.letter, letter.id, "buried twice");
      const isDeserved = ["rejected", "alwaysFails"].includes(natureOf(n));
      assert.ok(isDeserved || !world.isCalmSince(fate.began), `${n} was buried: ${letter.reason}`);
      const discarded = await world.call(stream.discardDeadLetter(world.db, letter.id));
      if (discarded?.value) world.count("dead letters");
    }
  });

  world.checks.push((isLast) => {
    const due = now() - (isLast ? 0 : OLD);
    return world.expect(LAST_ATTEMPT, "lost", () =>
      fates
        .filter(({ began, id, isHandled, letter }) => began < due && id && !isHandled && !letter)
        .map((fate) => JSON.stringify(fate)),
    );
  });
}
