// The scenarios that every language must pass.

import { describe, it } from "node:test";
import { cluster, server } from "./everywhere.js";
import { Player } from "./scenarios/play.js";
import { readScenarios } from "./scenarios/read.js";

const options = { timeout: 60_000 };

for (const { title, steps } of readScenarios()) {
  describe(title, () => {
    it("one server", options, (t) => new Player(t, server).play(steps));
    if (steps.some((step) => step.startsWith("alone"))) return;
    it("a cluster", options, (t) => new Player(t, cluster).play(steps));
  });
}
