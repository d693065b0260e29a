// Usage: node scripts/build.js [FOLDER]
// Compiles the package twice. Node loads the CommonJS for both `import` and `require`, so that a
// program has one copy of the runtime. Bundlers take the ES modules, and can drop what is unused.

import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

function compile(folder, type, options) {
  const { status, error } = spawnSync("tsc", ["--outDir", folder, ...options], {
    stdio: "inherit",
  });
  if (error) throw error;
  if (status !== 0) process.exit(1);
  writeFileSync(join(folder, "package.json"), JSON.stringify({ type, sideEffects: false }));
}

const [folder = "dist"] = process.argv.slice(2);
compile(join(folder, "esm"), "module", ["--declaration", "false"]);
compile(folder, "commonjs", ["--project", "tsconfig.cjs.json"]);
