// The scenarios that every language must pass.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it, type TestContext } from "node:test";
import { ROOT } from "../support.js";
import { cluster, server } from "./everywhere.js";
import { accessOf } from "./scenarios/calls.js";
import { Player } from "./scenarios/play.js";
import { readScenarios } from "./scenarios/read.js";
import { folderFor, grant, run } from "./servers.js";

const ROLES = readFileSync(join(ROOT, "conformance/registries/roles.yaml"), "utf8");
const users = new Set<string>();

/** Makes the user of a service that declares nothing but what the call needs. */
async function userFor(t: TestContext, call: string): Promise<string | undefined> {
  const [entry, access] = accessOf(call) ?? [];
  if (entry === undefined) return undefined;
  const verb = access === "Write" ? "writes" : "reads";
  const user = `${verb}_${entry}`;
  if (users.has(user)) return user;
  const registry = join(folderFor(t), "registry.yaml");
  const services = `services: { ${user}: { ${verb}: [${entry}] } }`;
  writeFileSync(registry, `${ROLES.split("\nservices:")[0]}\n${services}`);
  await grant(server, registry, user);
  users.add(user);
  return user;
}

const options = { timeout: 120_000 };

for (const { title, steps } of readScenarios()) {
  describe(title, () => {
    it("one server, under the generated ACL", options, async (t) => {
      await run(server, "ACL LOG RESET");
      await new Player(t, server, (call) => userFor(t, call)).play(steps);
      assert.deepEqual(await run(server, "ACL LOG"), []);
    });
    if (steps.some((step) => step.startsWith("alone"))) return;
    it("a cluster", options, (t) => new Player(t, cluster).play(steps));
  });
}
