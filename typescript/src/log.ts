/** Where keyplan reports what it has coped with. `console`, pino and winston all fit. */
export interface Logger {
  warn(message: string): void;
  error(message: string): void;
}

const QUIET = 10_000;

/** When each topic was last logged, and how often it has come up since. */
const topics = new WeakMap<Logger, Map<string, { loggedAt: number; count: number }>>();

/** Logs a warning, unless one like it was logged for the same entry in the last ten seconds. */
export function warn(
  logger: Logger,
  message: string,
  error: { message: string; entry?: string | undefined; kind?: string; code?: string | undefined },
): void {
  const known = topics.get(logger) ?? new Map<string, { loggedAt: number; count: number }>();
  const name = [message, error.entry, error.kind, error.code].join();
  const topic = known.get(name) ?? { loggedAt: -QUIET, count: 0 };
  topics.set(logger, known.set(name, topic));
  topic.count += 1;
  if (performance.now() - topic.loggedAt < QUIET) return;
  const times = topic.count > 1 ? ` (${topic.count} times)` : "";
  known.set(name, { loggedAt: performance.now(), count: 0 });
  logger.warn(`keyplan: ${message}${times}: ${error.message}`);
}
