// The catalogue's rows, and what each sends for one entry. `runtime/src/catalogue` defines every field.

import { Invalid } from "../invalid.js";
import type { Spec } from "../key/spec.js";
import * as scripts from "../lua.js";
import { ROWS } from "../rows.js";
import type { Script } from "../transport/command.js";
import type { Companion } from "./companion.js";
import type { Param } from "./params.js";
import { type ReplyReader, readerOf, type Shape } from "./shapes.js";

/** What holds for an operation on any entry. */
export interface Row {
  readonly params: readonly Param[];
  readonly reply: Shape;
  /** Its command, and the words that follow the key. */
  readonly words: string;
  /** The words of its own script, if it has one. */
  readonly scriptWords?: string;
  readonly access: "Read" | "Consume" | "Write" | "List";
  readonly isLookup?: true;
  readonly isPaged?: true;
  readonly needsTtl?: true;
  /** The operation that runs in its place if its list of items is empty. */
  readonly ifEmpty?: string;
  /** A waiting pop's blocking command, and the words that put an item back. */
  readonly waiting?: readonly [blocking: string, putBack: string];
}

/** What holds for any entry of one kind. */
export interface KindRow {
  /** As Redis's `TYPE` names it. */
  readonly structure: string;
  /** The command that reads all that a key holds, and the shape of its reply. */
  readonly read: readonly [command: string, ...words: string[]];
  readonly contents: Shape;
  /** The command that fills a missing key. */
  readonly write: string;
}

/** What the generator has decided for one entry. */
interface Settings {
  readonly script?: string;
  readonly key?: Companion;
  readonly secondKey?: Companion;
  readonly ttlRule?: string;
  readonly setsTtl?: true;
  readonly deletesLease?: true;
  readonly invalidates?: true;
  readonly isIdempotent?: true;
  readonly isReadOnly?: true;
  readonly checksScopes?: true;
  readonly checksAge?: true;
  readonly entersScopes?: true;
  readonly isWrapped?: true;
  readonly reportsMiss?: true;
  readonly canMiss?: true;
}

/** A row, with all that depends on the entry decided. */
export interface Form extends Omit<Settings, "script"> {
  readonly row: Row;
  readonly script: Script | undefined;
  /** The command, or the script. */
  readonly verb: string | Script;
  /** What follows the key, or a script's own arguments. A number is the place of a parameter. */
  readonly words: readonly (string | number)[];
  readonly read: ReplyReader;
}

const forms = new Map<string, Form>();

/** Types are erased, so this is also what keeps an entry to its own operations. */
export function formOf(spec: Spec, name: string): Form {
  const text = spec.operations[name];
  if (text === undefined) throw new Invalid(`an entry that has \`${name}\``, [], spec.name);
  let form = forms.get(text);
  if (form === undefined) {
    form = parse(text);
    forms.set(text, form);
  }
  return form;
}

/** Reads the name of a row, and then settings such as `script=COMMAND canMiss`. */
function parse(text: string): Form {
  const [constant = "", ...rest] = text.split(" ");
  const pairs = rest.map((word) => word.split("=")).map(([name, value = true]) => [name, value]);
  const settings: Settings = Object.fromEntries(pairs);
  const row = ROWS[constant];
  if (row === undefined) throw new TypeError("the module is of another keyplan: run `keyplan gen`");
  const script = (scripts as Record<string, Script>)[settings.script ?? ""];
  const all = (script ? row.scriptWords : undefined) ?? row.words;
  const words = all.split(" ").filter((word) => word !== "");
  return {
    ...settings,
    row,
    script,
    verb: script ?? words.shift() ?? "",
    words: words.map((word) => (/^\$\d$/.test(word) ? Number(word[1]) - 1 : word)),
    read: readerOf(row.reply),
  };
}
