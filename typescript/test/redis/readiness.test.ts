// `ping` and `state`, which a readiness check uses.

import assert from "node:assert/strict";
import { it } from "node:test";
import { failsWith, open } from "./clients.js";
import { clusterFor, run, serverFor, until } from "./servers.js";

it("follows one server, without any operation", async (t) => {
  const server = await serverFor(t);
  const db = open(t, server);
  assert.equal(db.state(), "connecting");
  await until("it is up", () => db.state() === "up");
  await db.ping();
  await server.kill();
  await until("it is down", () => db.state() === "down");
  await failsWith("Connection", db.ping());
  await server.restart();
  await until("it is up again", () => db.state() === "up");
  await db.close();
  assert.equal(db.state(), "closed");
  await failsWith("Connection", db.ping());
});

it("is down while any primary of a cluster is", async (t) => {
  const cluster = await clusterFor(t);
  const db = open(t, cluster);
  await until("it is up", () => db.state() === "up");
  await db.ping();
  await cluster.node(1).kill();
  await until("it is down", () => db.state() === "down");
});

it("fails with a wrong password", async (t) => {
  const server = await serverFor(t);
  await run(server, "CONFIG SET requirepass right");
  const db = open(t, server, { password: "wrong" });
  assert.deepEqual(
    [(await failsWith("Server", db.ping())).code, db.state()],
    ["WRONGPASS", "down"],
  );
});
