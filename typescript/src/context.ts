// What stands behind a `Db`, and the one place that every operation passes through.

import { Invalid } from "./invalid.js";
import type { Spec } from "./key/spec.js";
import type { Lifecycle } from "./lifecycle.js";
import type { Logger } from "./log.js";
import type { Observer, Operation, OperationSpan } from "./observer.js";
import type { Invalidations } from "./operations/invalidations.js";
import type { Order } from "./operations/order.js";
import type { Flights } from "./operations/single-flight.js";
import type { Stats } from "./stats.js";
import { type Command, keysOf } from "./transport/command.js";
import type { Connections } from "./transport/connections.js";
import type { Router } from "./transport/router.js";
import type { Spares } from "./transport/spares.js";

export interface Context {
  readonly connections: Connections;
  readonly router: Router;
  readonly spares: Spares;
  /** Tells the callers that share these `flights` from those of other processes. */
  readonly id: string;
  readonly flights: Flights;
  readonly order: Order;
  readonly invalidations: Invalidations;
  /** Each write evicts its keys from these when it ends. */
  readonly nearCaches: Set<{ evict(key: string): unknown }>;
  readonly stats: Stats;
  readonly logger: Logger;
  readonly lifecycle: Lifecycle;
  /** Aborts when `close` is called. Whatever waits or retries ends then. */
  readonly closing: AbortSignal;
  /** Present if the user has passed a `tracer` or `onOperation`. */
  readonly observer: Observer | undefined;
}

/** Throws if the registry of `spec` says `cluster: false`, and this is a cluster. */
export function checkLayout({ router }: Context, spec: Pick<Spec, "name" | "singleServer">): void {
  if (spec.singleServer && router.isCluster) {
    throw new Invalid("one server, since the registry says `cluster: false`", [], spec.name);
  }
}

/** Runs one public operation: in its span, past `onOperation`, and so that `close` waits for it. */
export function operate<T>(
  { lifecycle, observer }: Context,
  operation: Operation,
  work: (span?: OperationSpan) => Promise<T>,
): Promise<T> {
  return lifecycle.track(observer ? () => observer.run(operation, work) : work, operation.entry);
}

/** Sees to it that no near cache serves what these commands may have changed. */
export function evict({ nearCaches }: Context, writes: readonly Command[]): void {
  for (const cache of nearCaches) {
    for (const key of writes.flatMap(keysOf)) cache.evict(key);
  }
}
