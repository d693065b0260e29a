// Runs a test through each client, on one server and on a cluster. The tests of a file share those.

import { after, before, describe, it } from "node:test";
import type { Db } from "keyplan-runtime";
import { Server } from "keyplan-runtime/testing";
import { CLIENTS, open } from "./clients.js";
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
    for (const kind of CLIENTS) {
      it(`${kind.name}, one server`, (t) => check(open(t, server, kind), `é${ids++}`, server));
      it(`${kind.name}, a cluster`, (t) => check(open(t, cluster, kind), `é${ids++}`, cluster));
    }
  });
}
