// Makes `console.log` hide the `sensitive` fields of a record, which stays a plain object.
//
// The record holds a hook, and a mark for each such field. They are enumerable symbols, so a spread
// copies them, also when it merges two records.

/** The method that `console.log` calls in Node, Bun and Deno. */
export const INSPECT: unique symbol = Symbol.for("nodejs.util.inspect.custom");
export const HIDDEN = "<hidden>";

const markOf = (name: string) => Symbol.for(`keyplan.sensitive.${name}`);

function show(this: object): object {
  const fields = Object.entries(this);
  return Object.fromEntries(
    fields.map(([name, value]) => [name, markOf(name) in this ? HIDDEN : value]),
  );
}

/** The properties that hide these fields in the record that has them. */
export function hiding(names: readonly string[]): object {
  return { [INSPECT]: show, ...Object.fromEntries(names.map((name) => [markOf(name), true])) };
}
