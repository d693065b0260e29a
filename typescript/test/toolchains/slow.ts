// The toolchains that take long to install or to build with. `scripts/check-install --all` tries them.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { compile, compileLarge, env, folder, install, sh } from "./project.js";

install("bun deno next react react-dom");
compile("module", "--module nodenext");

test("Bun", () => assert.equal(sh("bun src/main.ts"), "served\n"));

test("Deno", () => assert.equal(sh("deno run --allow-env --allow-net dist/main.js"), "served\n"));

for (const bundler of ["turbopack", "webpack"]) {
  test(`routes of Next.js, built with ${bundler}`, async (context) => {
    sh(`next build --${bundler}`);
    const next = spawn("next", ["start", "-H", "127.0.0.1", "-p", "0"], { cwd: folder, env });
    context.after(() => next.kill() && once(next, "exit"));
    let url: string | undefined;
    for await (const line of createInterface(next.stdout)) {
      url ??= /http:\S+/.exec(line)?.[0];
      if (line.includes("Ready")) break;
    }
    for (const route of ["/api", "/api/old"]) {
      assert.equal(await (await fetch(url + route)).text(), "served");
    }
  });
}

test("as many entries as a registry may have", () => compileLarge(19_999));
