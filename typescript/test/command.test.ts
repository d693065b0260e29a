// The script that starts the binary of the npm package `keyplan`.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { BUILT, ROOT } from "./support.js";

/** Lays out the package around `binary`, and returns the path of its script. */
function install(context: TestContext, binary: string): string {
  const folder = mkdtempSync(join(tmpdir(), "keyplan-"));
  context.after(() => rmSync(folder, { recursive: true }));
  cpSync(join(ROOT, "typescript/cli"), folder, { recursive: true });
  const bin = join(folder, `node_modules/@keyplan/cli-${process.platform}-${process.arch}`);
  mkdirSync(bin, { recursive: true });
  symlinkSync(binary, join(bin, "keyplan"));
  return join(folder, "keyplan.js");
}

for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"] as const) {
  test(`${signal} ends the binary too`, async (context) => {
    // A server that never answers keeps `audit` waiting.
    const silent = createServer().listen(0, "127.0.0.1");
    context.after(() => silent.close());
    await once(silent, "listening");
    const url = `redis://127.0.0.1:${(silent.address() as AddressInfo).port}`;
    const script = install(context, join(BUILT, "keyplan"));
    const command = spawn(process.execPath, [script, "audit", "--url", url], { cwd: ROOT });
    let complaint = "";
    command.stderr.on("data", (chunk) => (complaint += chunk));
    const [socket] = (await once(silent, "connection")) as [Socket];
    socket.on("error", () => {}).resume();

    command.kill(signal);
    // The pipes close once the binary has ended. Left alone, it would report a timeout first.
    assert.deepEqual(await once(command, "close"), [null, signal]);
    assert.equal(complaint, "");
  });
}

test("it exits with the binary's status, or says that there is none", (context) => {
  const run = (binary: string, ...args: string[]) =>
    spawnSync(process.execPath, [install(context, binary), ...args], { encoding: "utf8" });
  assert.equal(run(join(BUILT, "keyplan"), "--version").status, 0);
  assert.equal(run(join(BUILT, "keyplan"), "--no-such-option").status, 2);
  const missing = run(join(BUILT, "missing"));
  assert.equal(missing.status, 2);
  assert.match(missing.stderr, /cannot run the binary of the package @keyplan\/cli-/);
});
