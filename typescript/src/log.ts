import { now } from "./transport/clock.js";

/** What a log line is about. Its message says the same in words. */
export interface LogFields {
  readonly entry?: string | undefined;
  /** The `kind` and the `code` of the `KeyplanError`. */
  readonly kind?: string | undefined;
  readonly code?: string | undefined;
  /** A consumer's group, and the id of its stream entry. */
  readonly group?: string | undefined;
  readonly id?: string | undefined;
  /** How often this has happened since it was last logged. */
  readonly times?: number | undefined;
}

/** Where keyplan reports what it has coped with. `console`, pino and winston all fit. */
export interface Logger {
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
}

/** Each message is complete by itself, so a terminal is spared the fields. */
export const CONSOLE: Logger = {
  warn: (message) => console.warn(message),
  error: (message) => console.error(message),
};

const QUIET = 10_000;

/** When each topic was last logged, and how often it has come up since. */
const topics = new WeakMap<Logger, Map<string, { loggedAt: number; count: number }>>();

export function log(logger: Logger, level: keyof Logger, message: string, all: LogFields): void {
  const fields = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
  const line = `keyplan: ${message}`;
  // pino takes the fields first, and drops any that follow the message.
  if (Symbol.for("pino.serializers") in logger) logger[level](fields as never, line as never);
  else logger[level](line, fields);
}

/** Returns how often a topic has come up since it was last logged, or 0 if that was too recently. */
export function timesToLog(logger: Logger, name: string): number {
  const known = topics.get(logger) ?? new Map<string, { loggedAt: number; count: number }>();
  const topic = known.get(name) ?? { loggedAt: -QUIET, count: 0 };
  topics.set(logger, known.set(name, topic));
  topic.count += 1;
  if (now() - topic.loggedAt < QUIET) return 0;
  known.set(name, { loggedAt: now(), count: 0 });
  return topic.count;
}

/** Logs a warning, unless one like it was logged for the same entry in the last ten seconds. */
export function warn(
  logger: Logger,
  message: string,
  error: LogFields & { message: string },
): void {
  const { entry, kind, code } = error;
  const times = timesToLog(logger, [message, entry, kind, code].join());
  if (times === 0) return;
  const repeats = times > 1 ? ` (${times} times)` : "";
  log(logger, "warn", `${message}${repeats}: ${error.message}`, { entry, kind, code, times });
}
