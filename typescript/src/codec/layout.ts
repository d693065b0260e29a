// The fast way to read a record: one regular expression takes a whole run of scalar fields.
//
// It only ever accepts. At anything unusual it hands what it has read so far to the exact reader,
// so every verdict and every message comes from there, and nothing is read more than twice.

import { within } from "../invalid.js";
import type { Field } from "./field.js";
import { CLOSE_BRACE, type Reader } from "./reader.js";

/** Reads the fields of an object that `json` has entered. */
export type Layout = (json: Reader) => object;

/** Goes on at a field's name if there is `more`, given the value of each field that was read. */
export type Resume = (json: Reader, slots: unknown[], more: boolean) => object;

const MAX_FIELDS = 128;

/**
 * A reader for objects that have `fields` in the given `order`. It is compiled, since V8 is fast
 * only where a call or a store always meets one shape. No stored data enters the source.
 */
export function compileLayout(
  fields: readonly Field[],
  order: readonly Field[],
  resume: Resume,
): Layout {
  const exact: Layout = (json) => resume(json, [], true);
  if (fields.length > MAX_FIELDS || fields.some((field) => field.isInherited)) return exact;

  const constants: unknown[] = [];
  const constant = (value: unknown) => `c${constants.push(value) - 1}`;
  const slot = (field: Field) => `v${fields.indexOf(field)}`;
  const runs = splitIntoRuns(order).map((run) => readRun(run, slot, constant));
  const isComplete = fields.filter(isRequired).map((field) => ` && ${slot(field)} !== undefined`);
  const body = `
    let more = true, m${fields.map((field) => `, ${slot(field)}`).join("")};
    fast: { ${runs.join("\nif (!more) break fast;\n")} }
    if (!more${isComplete.join("")}) { ${build(fields, slot, constant)} }
    return ${constant(resume)}(json, [${fields.map(slot)}], more);`;
  try {
    const names = constants.map((_, index) => `c${index}`);
    return new Function(...names, `return (json) => {${body}};`)(...constants);
  } catch (error) {
    // Node can be started with `--disallow-code-generation-from-strings`.
    if (error instanceof EvalError) return exact;
    throw error;
  }
}

function isRequired(field: Field): boolean {
  return !field.isOptional && !field.hasDefault;
}

/** Scalar fields, and the field after them that has to be read by its own codec. */
interface Run {
  readonly scalars: Field[];
  nested?: Field;
}

function splitIntoRuns(order: readonly Field[]): Run[] {
  const runs: Run[] = [];
  for (const field of order) {
    let run = runs.at(-1);
    if (run === undefined || run.nested) {
      run = { scalars: [] };
      runs.push(run);
    }
    if (field.codec.shortcut) run.scalars.push(field);
    else run.nested = field;
  }
  return runs;
}

type Slot = (field: Field) => string;
type Constant = (value: unknown) => string;

/** Code that begins at a field's name, and fills slots only if the whole run is valid. */
function readRun({ scalars, nested }: Run, slot: Slot, constant: Constant): string {
  let pattern = ' ?(?=")';
  let groups = 0;
  const expect = (field: Field, rest: string) => {
    const label = field.label.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    pattern += `(?:${label} ?${rest})${isRequired(field) ? "" : "?"}`;
  };
  const conversions = scalars.map((field) => {
    const { shortcut } = field.codec;
    const [text, value] = [`m[${++groups}]`, `t${slot(field)}`];
    const token = field.isOptional ? `(?:${shortcut?.token}|null())` : shortcut?.token;
    expect(field, String.raw`${token}(?:, ?(?=")|(?=\}))`);
    const none = field.isOptional ? `else if (m[${++groups}] !== undefined) ${value} = null;` : "";
    return `let ${value};
      if (${text} !== undefined) {
        ${value} = ${constant(shortcut)}.fromToken(${text}, json);
        if (${value} === undefined) break fast;
      } ${none}`;
  });
  let end = `if (json.text.charCodeAt(json.at) === ${CLOSE_BRACE}) more = json.nextField();`;
  if (nested) {
    expect(nested, "()");
    end = `if (m[${++groups}] !== undefined) {
      try { ${slot(nested)} = ${constant(nested.codec)}.read(json); }
      catch (error) { throw ${constant(within)}(error, ${constant(nested.name)}); }
      more = json.nextField();
    } else ${end}`;
  }
  const regex = constant(new RegExp(pattern, "y"));
  return `${regex}.lastIndex = json.at;
    if ((m = ${regex}.exec(json.text)) === null) break fast;
    ${conversions.join("\n")}
    ${scalars.map((field) => `${slot(field)} = t${slot(field)};`).join(" ")}
    json.at = ${regex}.lastIndex;
    ${end}`;
}

/** Code that returns the record, with its properties in declared order. */
function build(fields: readonly Field[], slot: Slot, constant: Constant): string {
  const value = (field: Field) =>
    field.hasDefault
      ? `${slot(field)} === undefined ? ${constant(field.codec)}.absent() : ${slot(field)}`
      : slot(field);
  const firstOptional = fields.findIndex((field) => field.isOptional);
  const always = firstOptional < 0 ? fields : fields.slice(0, firstOptional);
  const later = fields.slice(always.length).map((field) => {
    const store = `record[${JSON.stringify(field.name)}] = ${value(field)};`;
    return field.isOptional ? `if (${slot(field)} != null) ${store}` : store;
  });
  const literal = always.map((field) => field.label + value(field));
  return `const record = {${literal}}; ${later.join(" ")} return record;`;
}
