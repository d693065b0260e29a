// The toolchains that `scripts/check-install` tries.

import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { compile, compileLarge, install, sh, tarballs, write } from "./project.js";

install("jest vitest esbuild @yarnpkg/cli-dist");

for (const [type, options] of [
  ["module", "--module nodenext"],
  ["commonjs", "--module node16"],
  ["commonjs", "--module commonjs --target es2017"],
] as const) {
  test(`a package of type ${type}, compiled with ${options}`, () => {
    compile(type, options);
    assert.equal(sh("node --no-experimental-require-module dist/main.js"), "served\n");
  });
}

test("import and require share one copy of the runtime", () => {
  const same = `import("keyplan-runtime").then(({ Json }) => {
    console.log(Json === require("keyplan-runtime").Json);
  });`;
  write("same.cjs", same);
  assert.equal(sh("node same.cjs"), "true\n");
  assert.equal(sh("esbuild --bundle --platform=node same.cjs | node"), "true\n");
});

test("Jest, with fake timers", () => {
  compile("commonjs", "--module node16 --skipLibCheck");
  sh("jest --testRegex jest.test.cjs");
});

test("Vitest, with fake timers", () => {
  sh("vitest run vitest.test.mjs");
});

for (const [format, file] of [
  ["esm", "bundle.mjs"],
  ["cjs", "bundle.cjs"],
]) {
  test(`an esbuild bundle as ${format}, without the entries that it does not use`, () => {
    sh(`esbuild --bundle --minify --platform=node --format=${format} src/main.ts > ${file}`);
    assert.equal(sh(`node ${file}`), "served\n");
    sh(`grep -q avatar: ${file} && ! grep -q never-imported ${file}`);
  });
}

test("keys and payloads in a bundle for a browser", () => {
  const printed: unknown[] = [];
  const console = { log: (...values: unknown[]) => printed.push(...values) };
  runInNewContext(sh("esbuild --bundle src/browser.ts"), { console, TextDecoder, TextEncoder });
  assert.deepEqual(printed, ["profile:u", true, true]);
});

test("Yarn, which keeps packages in archives", () => {
  compile("module", "--module nodenext --skipLibCheck");
  // Yarn would ask its registry for the binary's package.
  const binary = tarballs.find((file) => file.startsWith("keyplan-cli-"));
  const resolutions = { [`@keyplan/cli-${process.platform}-${process.arch}`]: `./${binary}` };
  const others = tarballs.filter((file) => file !== binary).map((file) => `./${file}`);
  const output = sh(`mkdir yarn; cp -R dist schema *.tgz yarn; cd yarn; touch yarn.lock
    echo '${JSON.stringify({ type: "module", resolutions })}' > package.json
    yarn add ${others.join(" ")} >&2
    yarn keyplan gen >&2
    yarn node dist/main.js`);
  assert.equal(output, "served\n");
});

test("2,000 entries, enum values, variants and fields", () => compileLarge(2000));
