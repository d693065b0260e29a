// Shows each operation to the user's tracer and to `onOperation`.

import { KeyplanError } from "./error.js";
import { Invalid } from "./invalid.js";

/** An operation that is about to start. */
export interface Operation {
  /** The method, such as `get` or `getOrLoad`. */
  readonly name: string;
  /** The entry or the script. A transaction has none. */
  readonly entry?: string | undefined;
  /** The key or the channel, if it has only one. No span gets it. */
  readonly key?: string | undefined;
  /** The number of keys or operations, if it has several. */
  readonly size?: number | undefined;
}

type Attribute = string | number | boolean;

/** What keyplan uses of a span of `@opentelemetry/api`. */
interface Span {
  setAttribute(name: string, value: Attribute): unknown;
  setStatus(status: { code: number }): unknown;
  end(): void;
}

/** What keyplan uses of a `Tracer` of `@opentelemetry/api`. */
export interface Tracer {
  startActiveSpan<T>(
    name: string,
    options: { kind: number; attributes: Record<string, Attribute> },
    work: (span: Span) => T,
  ): T;
}

/** What an operation adds to its span. */
export interface OperationSpan {
  /** Records whether a read found its value, or all its values. */
  hit(isHit: boolean): void;
}

/** OpenTelemetry's `SpanKind.CLIENT` and `SpanStatusCode.ERROR`. */
const CLIENT = 2;
const ERROR = 2;

type Work<T> = (span?: OperationSpan) => Promise<T>;

export class Observer {
  readonly #tracer: Tracer | undefined;
  readonly #onOperation: ((operation: Operation) => unknown) | undefined;

  constructor(tracer?: Tracer, onOperation?: (operation: Operation) => unknown) {
    this.#tracer = tracer;
    this.#onOperation = onOperation;
  }

  run<T>(operation: Operation, work: Work<T>): Promise<T> {
    if (this.#tracer === undefined) return this.#start(operation, work, undefined);
    const { entry, size } = operation;
    // The names are those of Rust's spans, so that one query finds both.
    const name = operation.name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    const attributes = {
      "db.system.name": "redis",
      "db.operation.name": name,
      ...(entry !== undefined && { "db.collection.name": entry }),
      ...(size !== undefined && { "db.operation.batch.size": size }),
    };
    const title = entry === undefined ? name : `${name} ${entry}`;
    return this.#tracer.startActiveSpan(title, { kind: CLIENT, attributes }, async (span) => {
      try {
        const hit = (isHit: boolean) => span.setAttribute("keyplan.hit", isHit);
        return await this.#start(operation, work, { hit });
      } catch (error) {
        recordError(span, error);
        throw error;
      } finally {
        span.end();
      }
    });
  }

  #start<T>(operation: Operation, work: Work<T>, span: OperationSpan | undefined): Promise<T> {
    const { name, entry, key, size } = operation;
    const answer = this.#onOperation?.({ name, entry, key, size });
    // Waiting only when asked to keeps the order of operations, and reads their input at once.
    if (typeof Object(answer).then !== "function") return work(span);
    return Promise.resolve(answer).then(() => work(span));
  }
}

/** A message is never recorded, and a loader's error is not keyplan's to report. */
function recordError(span: Span, error: unknown): void {
  if (error instanceof KeyplanError) {
    span.setAttribute("error.type", error.kind);
    if (error.code !== undefined) span.setAttribute("db.response.status_code", error.code);
  } else if (error instanceof Invalid) {
    span.setAttribute("error.type", "InvalidInput");
  } else {
    return;
  }
  span.setStatus({ code: ERROR });
}
