import type { Logger } from "../log.js";
import { Cluster } from "./cluster.js";
import type { ConnectionSettings } from "./connection.js";
import type { Deployment, HostAndPort } from "./endpoint.js";
import { clusterLayouts, sentinelLayouts } from "./layouts.js";
import { OneServer, type Router } from "./router.js";
import { Spares } from "./spares.js";
import { fixedTopology, type Topology, TopologyWatcher } from "./topology.js";

/** The connections to one deployment, and the way to open more. Nothing opens before it is used. */
export class Connections {
  readonly settings: ConnectionSettings;
  readonly topology: Topology;
  /** For all operations that do not block. */
  readonly router: Router;
  readonly spares = new Spares(() => this.createRouter());
  /** Called at each `reset`, after which new connections may lead to another database. */
  readonly resetListeners = new Set<() => void>();
  readonly #deployment: Deployment;

  constructor(deployment: Deployment, timeout: number, logger: Logger) {
    this.settings = { access: deployment.access, timeout, logger };
    this.#deployment = deployment;
    this.topology = topologyOf(deployment, this.settings);
    this.router = this.createRouter();
  }

  /** Returns a router with connections of its own. `reset` it after use. */
  createRouter({ failsFast = false } = {}): Router {
    const deployment = this.#deployment;
    const settings = { ...this.settings, failsFast, needsPrimary: Boolean(deployment.sentinel) };
    if (!deployment.isCluster) return new OneServer(settings, this.topology);
    return new Cluster(settings, deployment, this.topology as TopologyWatcher);
  }

  /** Lets each shared connection end after its commands. */
  reset(): void {
    this.router.reset();
    this.spares.reset();
    for (const listener of this.resetListeners) listener();
  }
}

function topologyOf(deployment: Deployment, settings: ConnectionSettings): Topology {
  const { isCluster, sentinel } = deployment;
  if (isCluster) return new TopologyWatcher(clusterLayouts(deployment), settings);
  if (sentinel === undefined) return fixedTopology(deployment.seeds()[0] as HostAndPort);
  const layouts = sentinelLayouts(deployment, sentinel.name);
  return new TopologyWatcher(layouts, { ...settings, access: sentinel.access });
}
