// V8 is fast only where a property access or a call always meets one shape, so each record gets its
// own code for the loops over its fields. Only declared names enter the source, as literals.

import { within } from "../invalid.js";
import type { Field } from "./field.js";
import type { Reader } from "./reader.js";
import { type Constant, isNext } from "./shortcuts.js";

export interface Compiled {
  /** Reads the fields of an object that `json` has entered. */
  read(json: Reader): object;
  /** The record, from what was read for each field. `undefined` leaves it to the general loop. */
  build(slots: readonly unknown[]): object | undefined;
  /** The record's JSON without its closing brace. `undefined` leaves it to the general loop. */
  write(record: object, depth: number): string | undefined;
}

/** Goes on at a field's name if there is `more`, given the value of each field that was read. */
export type Resume = (json: Reader, slots: unknown[], more: boolean) => object;

/** V8 does not optimise a much longer function. */
const MAX_FIELDS = 100;

export function compile(fields: readonly Field[], resume: Resume): Compiled {
  const general: Compiled = {
    read: (json) => resume(json, [], true),
    build: () => undefined,
    write: () => undefined,
  };
  if (fields.length > MAX_FIELDS || fields.some((field) => field.isInherited)) return general;
  const constants: unknown[] = [];
  const constant = (value: unknown) => `k${constants.push(value) - 1}`;
  const each = (prefix: string) => fields.map((_, index) => prefix + index);
  const source = `
    const [${each("c")}] = fields.map((field) => field.codec);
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
  try {
    const names = ["fields", "resume", "within", ...constants.map((_, index) => `k${index}`)];
    return new Function(...names, source)(fields, resume, within, ...constants);
  } catch (error) {
    // Node can be started with `--disallow-code-generation-from-strings`.
    if (error instanceof EvalError) return general;
    throw error;
  }
}

/** Takes declared fields in any order. It stops at a name that is unknown, repeated or unusual. */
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
      at = end;
    } else `;
  });
  return `const { bytes } = json;
    for (let at = json.at; ; ) {
      ${branches.join("")} { json.at = at; break; }
      if (bytes[at] === 44 && bytes[at + 1] === 34) { at++; continue; }
      json.at = at;
      if (!(more = json.nextField())) break;
      json.peek();
      at = json.at;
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
