// Measures keyplan against its peers, and prints rows of a Markdown table.

/** Rounds alternate between the sides, so that a noisy moment harms all. */
const ROUNDS = 41;
const ROUND_MS = 4;

/** Runs one round, and returns the milliseconds that each call took. */
export type Side = () => number | Promise<number>;

export function heading(section: string): void {
  console.log(`\n### ${section}\n\n| Case | keyplan | Fastest peer | Its time | Ratio | Target |`);
  console.log("|---|--:|---|--:|--:|--:|");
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

/** A side on which `tasks` loops call `work` side by side. */
export function looping(tasks: number, work: () => Promise<unknown>): Side {
  return async () => {
    const start = performance.now();
    let calls = 0;
    const loop = async () => {
      for (; performance.now() - start < ROUND_MS; calls++) sink[0] = await work();
    };
    await Promise.all(Array.from({ length: tasks }, loop));
    return (performance.now() - start) / calls;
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
  const runs = sides.map(([label, side]) => ({ label, side, times: [] as number[] }));
  // The first half only warms the compiler.
  for (let round = -rounds; round < rounds; round++) {
    for (const { side, times } of runs) {
      const time = await side();
      if (round >= 0) times.push(time);
    }
  }
  const [own, ...others] = runs.map(({ label, times }) => ({ label, time: median(times) }));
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
  console.log(`| ${cells.join(" | ")} |`);
}

function median(times: number[]): number {
  return times.sort((a, b) => a - b)[times.length >> 1] ?? Number.NaN;
}

function show(millis: number): string {
  if (millis >= 1) return `${millis.toFixed(2)} ms`;
  return millis < 0.001 ? `${(millis * 1e6).toFixed(0)} ns` : `${(millis * 1e3).toFixed(2)} µs`;
}
