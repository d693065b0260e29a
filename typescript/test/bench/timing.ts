// Measures keyplan against its peers, and prints rows of a Markdown table.

/** Rounds alternate between the sides, so that a noisy moment harms all. */
const ROUNDS = 41;
const ROUND_MS = 4;

/** The milliseconds of one call: on the clock, and of this process's CPU time. */
export interface Timing {
  readonly wall: number;
  readonly cpu: number;
}

/** Runs one round. A side that never waits returns only the milliseconds of one call. */
export type Side = () => number | Promise<number | Timing>;

/** With `waits`, the first figures of each row are CPU time, and those on the clock follow. */
export function heading(section: string, waits = false): void {
  const columns = [
    "Case",
    waits ? "keyplan's CPU time" : "keyplan",
    "Fastest peer",
    "Its time",
    "Ratio",
    "Target",
  ];
  if (waits) columns.push("keyplan's wall time", "Ratio");
  console.log(`\n### ${section}\n\n| ${columns.join(" | ")} |`);
  console.log(`|---|--:|---|${"--:|".repeat(columns.length - 3)}`);
}

/** Returns the function that stops it, and divides by the number of calls. */
export function stopwatch(): (calls: number) => Timing {
  const [start, usage] = [performance.now(), process.cpuUsage()];
  return (calls) => {
    const { user, system } = process.cpuUsage(usage);
    return { wall: (performance.now() - start) / calls, cpu: (user + system) / 1000 / calls };
  };
}

/** Keeps the optimiser from dropping a result. */
export const sink: unknown[] = [];

/** A side that calls `work` on each of `inputs` in turn. */
export function cycling<T>(inputs: readonly T[], work: (input: T) => unknown): () => number {
  return () => {
    const start = performance.now();
    let calls = 0;
    for (; performance.now() - start < ROUND_MS; calls += inputs.length) {
      for (const input of inputs) sink[0] = work(input);
    }
    return (performance.now() - start) / calls;
  };
}

/**
 * A side on which `tasks` loops call `work` side by side. A round has a fixed number of calls, so
 * that a busy machine does not leave the compiler cold.
 */
export function looping(tasks: number, calls: number, work: () => Promise<unknown>): Side {
  return async () => {
    const stop = stopwatch();
    let started = 0;
    const loop = async () => {
      while (started++ < calls) sink[0] = await work();
    };
    await Promise.all(Array.from({ length: tasks }, loop));
    return stop(calls);
  };
}

/** Compares `ours` with the fastest of `peers`. `target` is the ratio to reach, if there is one. */
export async function compare(
  name: string,
  target: number | undefined,
  ours: Side,
  peers: Record<string, Side>,
  rounds = ROUNDS,
): Promise<void> {
  const sides = [["keyplan", ours] as const, ...Object.entries(peers)];
  const runs = sides.map(([label, side]) => ({ label, side, times: [] as Timing[] }));
  let waits = false;
  // The first half only warms the compiler.
  for (let round = -rounds; round < rounds; round++) {
    for (const { side, times } of runs) {
      const time = await side();
      waits ||= typeof time !== "number";
      if (round >= 0) times.push(typeof time === "number" ? { wall: time, cpu: time } : time);
    }
  }
  const [own, ...others] = runs.map(({ label, times }) => ({
    label,
    time: median(times.map(({ cpu }) => cpu)),
    wall: median(times.map(({ wall }) => wall)),
  }));
  const [best] = others.sort((a, b) => a.time - b.time);
  if (own === undefined || best === undefined) throw new Error("a comparison needs a peer");
  const ratio = best.time / own.time;
  const verdict = target ? `${target}x${ratio >= target - 0.005 ? "" : " **missed**"}` : "";
  const cells = [
    name,
    show(own.time),
    best.label,
    show(best.time),
    `${ratio.toFixed(2)}x`,
    verdict,
  ];
  const wallRatio = Math.min(...others.map(({ wall }) => wall)) / own.wall;
  if (waits) cells.push(show(own.wall), `${wallRatio.toFixed(2)}x`);
  console.log(`| ${cells.join(" | ")} |`);
}

function median(times: number[]): number {
  return times.sort((a, b) => a - b)[times.length >> 1] ?? Number.NaN;
}

function show(millis: number): string {
  if (millis >= 1) return `${millis.toFixed(2)} ms`;
  return millis < 0.001 ? `${(millis * 1e6).toFixed(0)} ns` : `${(millis * 1e3).toFixed(2)} µs`;
}
