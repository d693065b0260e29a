// V8 is fast only where a property access or a call always meets one shape, so each record gets its
// own code for the loops over its fields. Only declared names enter the source, as literals.

import { within } from "../invalid.js";
import type { Codec, ValueReader } from "./codec.js";
import type { Field } from "./field.js";
import { MAX_DEPTH, type Reader } from "./reader.js";
import { type Constant, isNext } from "./shortcuts.js";

export interface Compiled {
  read(json: Reader): unknown;
  /** The record, from what was read for each field. `undefined` leaves it to the general loop. */
  build(slots: readonly unknown[]): object | undefined;
  /** The record's JSON without its closing brace. `undefined` leaves it to the general loop. */
  write(record: object, depth: number): string | undefined;
}

/** Goes on at a field's name if there is `more`, given the value of each field that was read. */
type Resume = (json: Reader, slots: unknown[], more: boolean) => object;

/** V8 does not optimise a much longer function. */
const MAX_FIELDS = 100;
/** How many bytes a guess looks through. */
const TAG_DISTANCE = 512;

export function compile(fields: readonly Field[], resume: Resume): Compiled {
  const general: Compiled = {
    read: (json) => resume(json, [], json.enterObject()),
    build: () => undefined,
    write: () => undefined,
  };
  if (fields.length > MAX_FIELDS || fields.some((field) => field.isInherited)) return general;
  const each = (prefix: string) => fields.map((_, index) => prefix + index);
  const source = (constant: Constant) => `
    const [${each("c")}] = ${constant(fields.map((field) => field.codec))};
    const within = ${constant(within)}, resume = ${constant(resume)};
    return {
      read(json) {
        let ${["more = true", ...each("v")]};
        ${read(fields, constant)}
        complete: if (!more) { ${build(fields)} }
        return resume(json, [${each("v")}], more);
      },
      build([${each("v")}]) { complete: { ${build(fields)} } },
      write(record, depth) { ${write(fields)} },
    };`;
  return evaluate<Compiled>(source) ?? general;
}

/** The fastest reader for the items of a list or a map. */
export function compileItem<T>(codec: Codec<T>): ValueReader<T> {
  const { shortcut } = codec;
  if (shortcut === undefined) return codec.reader;
  const source = (constant: Constant) => `return {
    read(json) {
      json.peek();
      const { bytes, at } = json;
      let value, end = at;
      ${shortcut(constant)}
      if (value === undefined) return ${constant(codec)}.read(json);
      json.at = end;
      return value;
    },
  };`;
  return evaluate<ValueReader<T>>(source) ?? codec;
}

/** Runs source code, unless that is forbidden. */
export function evaluate<T>(source: (constant: Constant) => string): T | undefined {
  const constants: unknown[] = [];
  const body = source((value) => `k${constants.push(value) - 1}`);
  try {
    return new Function(...constants.map((_, index) => `k${index}`), body)(...constants);
  } catch (error) {
    // Node can be started with `--disallow-code-generation-from-strings`.
    if (error instanceof EvalError) return undefined;
    throw error;
  }
}

/** Returns the index of the variant that the next bytes seem to name. It may be an inner object's. */
export type GuessTag = (bytes: Uint8Array, at: number) => number | undefined;

export function compileGuess(tag: string, variants: readonly string[]): GuessTag {
  const [isLabel, length] = isNext(`${JSON.stringify(tag)}:`);
  const branches = variants
    .slice(0, MAX_FIELDS)
    .map((name, index) => `if (${isNext(JSON.stringify(name))[0]}) return ${index};`);
  const source = `return (bytes, at) => {
    for (const end = Math.min(at + ${TAG_DISTANCE}, bytes.length - 1); at < end; at++) {
      if (${isLabel}) {
        at += bytes[at + ${length}] === 32 ? ${length + 1} : ${length};
        ${branches.join("\n")}
      }
    }
  };`;
  return evaluate<GuessTag>(() => source) ?? (() => undefined);
}

/**
 * Takes declared fields in any order, and in one pass if that is the declared one. It stops at a
 * name that is unknown, repeated or unusually spelled.
 */
function read(fields: readonly Field[], constant: Constant): string {
  const branches = fields.map((field, index) => {
    const [test, length] = isNext(field.label);
    return `if (${test} && v${index} === undefined) {
      at += ${length};
      if (bytes[at] === 32) at++;
      let value, end = at;
      ${field.codec.shortcut?.(constant) ?? ""}
      if (value === undefined) {
        json.at = at;
        try { value = c${index}.read(json); }
        catch (error) { throw within(error, ${JSON.stringify(field.name)}); }
        end = json.at;
      }
      v${index} = value;
      at = end + 1;
      if (bytes[end] === 125) { json.at = at; json.depth--; more = false; break; }
      if (bytes[end] !== 44 || bytes[at] !== 34) {
        json.at = end;
        if (!(more = json.nextField())) break;
        json.peek();
        at = json.at;
      }
    }`;
  });
  return `const { bytes } = json;
    let at = json.at + 1;
    if (bytes[at - 1] === 123 && bytes[at] === 34 && json.depth < ${MAX_DEPTH}) json.depth++;
    else { more = json.enterObject(); json.peek(); at = json.at; }
    while (more) {
      const before = at;
      ${branches.join("\n")}
      if (at === before) { json.at = at; break; }
    }`;
}

function build(fields: readonly Field[]): string {
  const loads = fields.map((field, index) => {
    const ifAbsent = field.hasDefault ? `v${index} = c${index}.absent()` : "break complete";
    return field.isOptional ? "" : `if (v${index} === undefined) ${ifAbsent};`;
  });
  const firstOptional = fields.findIndex((field) => field.isOptional);
  const leading = firstOptional < 0 ? fields.length : firstOptional;
  const literal = fields.slice(0, leading).map((field, index) => `${field.label} v${index}`);
  const stores = fields.map((field, index) => {
    const store = `record[${JSON.stringify(field.name)}] = v${index};`;
    return field.isOptional ? `if (v${index} != null) ${store}` : store;
  });
  return `${loads.join("\n")}
    const record = {${literal}};
    ${stores.slice(leading).join("\n")}
    return record;`;
}

function write(fields: readonly Field[]): string {
  const steps = fields.map((field, index) => {
    const [first, later] = ["{", ","].map((mark) => JSON.stringify(mark + field.label));
    return `name = ${JSON.stringify(field.name)};
      value = record[${JSON.stringify(field.name)}];
      if (value === undefined) value = c${index}.absent();
      if (!c${index}.omits(value, false)) {
        text += (text === "" ? ${first} : ${later}) + c${index}.write(value, depth);
      }`;
  });
  return `let text = "", name, value;
    try { ${steps.join("\n")} } catch (error) { throw within(error, name); }
    return text;`;
}
