#!/usr/bin/env node
// Runs the binary for this platform.

import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const platform = `${process.platform}-${process.arch}`;
const binary = fileURLToPath(new URL(`bin/${platform}/keyplan`, import.meta.url));
const { status, signal, error } = spawnSync(binary, process.argv.slice(2), { stdio: "inherit" });
if (error) {
  console.error(`error: this package has no keyplan that runs on ${platform} (${error.code})`);
  console.error("help: pack it on such a machine with scripts/pack-npm, or install it with Cargo");
}
if (signal) process.kill(process.pid, signal);
process.exitCode = status ?? 2;
