// Runs a test on one server and on a cluster. The tests of a file share those.

import { after, before, describe, it } from "node:test";
import type { Db } from "keyplan-runtime";
import { Server } from "keyplan-runtime/testing";
import { open } from "./clients.js";
import { Cluster, type Target } from "./servers.js";

export let server: Server;
export let cluster: Cluster;
let ids = 0;

before(async () => {
  [server, cluster] = await Promise.all([Server.start(), Cluster.start()]);
});
after(() => Promise.all([server.stop(), cluster.stop()]));

/** `check` gets an id that no other test has. */
export function everywhere(
  name: string,
  check: (db: Db, id: string, target: Target) => Promise<void>,
) {
  describe(name, () => {
    it("on one server", (t) => check(open(t, server), `é${ids++}`, server));
    it("on a cluster", (t) => check(open(t, cluster), `é${ids++}`, cluster));
  });
}
