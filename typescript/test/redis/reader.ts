// One Node process of a fleet. It obeys `load SOURCE KEY…` as `conformance/examples/peer.rs` does.
//
// The source is a second server. It counts its loads, and its version is the value of every key.
// Version 0 makes a load fail, and version 1 makes it wait.

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, type Db } from "keyplan-runtime";
import * as k from "../generated/roles.js";

const db = connect(process.argv[2] as string, { logger: { warn() {}, error() {} } });
let source: Db | undefined;

async function load(source: Db): Promise<number> {
  await k.usage({ id: "loads" }).add(source, 1);
  for (; ; await sleep(5)) {
    const version = await k.setting({ id: "version" }).get(source);
    if (version === 0) throw new Error("the source is down");
    if (version !== 1) return version;
  }
}

for await (const line of createInterface(process.stdin)) {
  const [, url = "", ...names] = line.split(" ");
  source ??= connect(url);
  const values = names.map((name) => {
    const key = k.rates.match(name) ?? k.report.match(name) ?? k.account.parse(name);
    return key.getOrLoad(db, () => load(source as Db)).catch(() => null);
  });
  console.log(JSON.stringify(await Promise.all(values)));
}
