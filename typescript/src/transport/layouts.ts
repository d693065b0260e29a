// Asks a node of a cluster, or a Sentinel, where the primaries are.

import { KeyplanError } from "../error.js";
import { now } from "./clock.js";
import { keyless } from "./command.js";
import type { Connection } from "./connection.js";
import { type Address, type Deployment, translate } from "./endpoint.js";
import { list, number, pairs, text } from "./reply.js";
import { SLOTS } from "./slot.js";
import { type LayoutSource, unique } from "./topology.js";

/** How often Sentinel is asked for the other Sentinels, in milliseconds. */
const PEERS_INTERVAL = 2000;

/** A node that announces no host is on that of the node that answered. */
export function announced(
  deployment: Deployment,
  host: string,
  port: number,
  answering: Address | undefined,
): Address {
  return translate(deployment.addressMap, { host: host || (answering?.host ?? ""), port });
}

export function clusterLayouts(deployment: Deployment): LayoutSource {
  return {
    pollInterval: 1000,
    takesTurns: true,
    seeds: () => deployment.seeds(),
    async ask(connection, known) {
      const ranges = list(await connection.ask(keyless("CLUSTER", "SLOTS")));
      if (ranges.length === 0) {
        throw new KeyplanError("Connection", "the node belongs to no cluster that has slots");
      }
      // A node that has just joined knows only some of the slots.
      const owners = known?.owners.slice() ?? new Array<Address | undefined>(SLOTS).fill(undefined);
      const nodes = ranges.flatMap((range) => {
        const [first, last, ...holders] = list(range);
        const addresses = holders.map((holder) => {
          const [host, port] = list(holder);
          return announced(deployment, text(host ?? ""), number(port), connection.address);
        });
        owners.fill(addresses[0], number(first), number(last) + 1);
        return addresses;
      });
      const primaries = owners.filter((owner, slot) => owner && owner !== owners[slot - 1]);
      return { owners, primaries: unique(primaries as Address[]), informants: unique(nodes) };
    },
  };
}

export function sentinelLayouts(deployment: Deployment, name: string): LayoutSource {
  let peers = { askedAt: -Infinity, addresses: [] as Address[] };
  const askForPeers = async (connection: Connection) => {
    const reply = await connection.ask(keyless("SENTINEL", "SENTINELS", name)).catch(() => null);
    const addresses = list(reply).map((peer) => {
      const fields = new Map(pairs(peer, (field, value) => [text(field), text(value)] as const));
      const port = Number(fields.get("port"));
      return announced(deployment, fields.get("ip") ?? "", port, connection.address);
    });
    peers = { askedAt: now(), addresses: [...addresses, connection.address as Address] };
  };
  return {
    pollInterval: 250,
    // Sentinels learn of a failover one after another, and must not lead back to the old primary.
    takesTurns: false,
    seeds: () => deployment.seeds(),
    async ask(connection) {
      const reply = await connection.ask(keyless("SENTINEL", "GET-MASTER-ADDR-BY-NAME", name));
      if (reply === null)
        throw new KeyplanError("Connection", `Sentinel knows no primary \`${name}\``);
      const [host, port] = list(reply);
      const primary = announced(deployment, text(host), number(port), connection.address);
      if (now() - peers.askedAt > PEERS_INTERVAL) await askForPeers(connection);
      return { owners: [primary], primaries: [primary], informants: peers.addresses };
    },
  };
}
