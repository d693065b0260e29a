// Generates a module from each registry of the repository, for the tests and the benchmarks.

import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));
const target = process.env.CARGO_TARGET_DIR ?? join(root, "target");
const keyplan = process.env.KEYPLAN ?? join(target, "debug/keyplan");
const output = join(root, "typescript/test/generated");

const inFolder = (folder) =>
  readdirSync(join(root, folder))
    .filter((file) => file.endsWith(".yaml"))
    .map((file) => [basename(file, ".yaml"), join(folder, file)]);

rmSync(output, { recursive: true, force: true });
for (const [name, registry, ...more] of [
  ["one_service", "schema/registry.yaml", "--service", "catalog"],
  ["example", "schema/registry.yaml"],
  ["speed", "benches/registries/shapes.yaml"],
  ["jobs", "typescript/test/bench/jobs.yaml"],
  ["externs", "typescript/test/externs.yaml"],
  ...inFolder("conformance/registries"),
  ...inFolder("tests/registries"),
]) {
  const args = ["gen", "--registry", registry, "--typescript", join(output, `${name}.ts`)];
  execFileSync(keyplan, [...args, ...more], { cwd: root, encoding: "utf8", stdio: "pipe" });
}
