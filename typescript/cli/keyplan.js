#!/usr/bin/env node
// Runs the binary for this platform, and ends as that does.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";

const name = `@keyplan/cli-${process.platform}-${process.arch}`;
const file = process.platform === "win32" ? "keyplan.exe" : "keyplan";

function fail({ code }) {
  console.error(`error: cannot run the binary of the package ${name} (${code})`);
  console.error("help: install optional dependencies too, or install keyplan with Cargo");
  process.exitCode = 2;
}

function run(binary) {
  // These come first, so that no signal can end this process and leave the binary running.
  for (const signal of ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"]) {
    process.on(signal, () => child.kill(signal));
  }
  const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
  child.on("error", fail);
  child.on("exit", (status, signal) => {
    process.exitCode = status ?? 2;
    if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
  });
}

try {
  run(createRequire(import.meta.url).resolve(`${name}/${file}`));
} catch (error) {
  fail(error);
}
