#!/usr/bin/env node
// Runs the binary for this platform, and ends as that does.

import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

const platform = `${process.platform}-${process.arch}`;
const binary = fileURLToPath(new URL(`bin/${platform}/keyplan`, import.meta.url));

// These come first, so that no signal can end this process and leave the binary running.
for (const signal of ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"]) {
  process.on(signal, () => child.kill(signal));
}
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });

child.on("error", ({ code }) => {
  console.error(`error: this package has no keyplan that runs on ${platform} (${code})`);
  console.error("help: pack it on such a machine with scripts/pack-npm, or install it with Cargo");
  process.exitCode = 2;
});
child.on("exit", (status, signal) => {
  process.exitCode = status ?? 2;
  if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
});
