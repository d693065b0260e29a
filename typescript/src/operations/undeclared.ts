// Carries the fields that a type does not declare from a stored JSON value over to its successor.

import { Buffer } from "node:buffer";

/**
 * Returns `next`, with the fields that `stored` has and `old` lacks. `old` is keyplan's own spelling
 * of `stored`, so those are the undeclared ones.
 *
 * Nothing tells which item of a list a changed one was, so only unchanged items keep theirs.
 */
export function keepUndeclared(stored: Uint8Array, old: Uint8Array, next: Uint8Array): Buffer {
  // In Latin-1 each byte is one character, so bytes that are no text survive.
  const latin1 = (bytes: Uint8Array) => Buffer.from(bytes).toString("latin1");
  return Buffer.from(merge(latin1(stored), latin1(old), latin1(next)), "latin1");
}

function merge(spaced: string, old: string, next: string): string {
  if (old === next) return spaced;
  const stored = spaced.trim();
  if (stored === old || stored[0] !== old[0] || old[0] !== next[0]) return next;
  if (next[0] === "{") return mergeObject(stored, old, next);
  return next[0] === "[" ? mergeList(stored, old, next) : next;
}

function mergeObject(stored: string, old: string, next: string): string {
  const [inStored, inOld, inNext] = [fields(stored), fields(old), fields(next)];
  const merged: string[] = [];
  for (const [name, { rawName, value }] of inNext) {
    const [before, own] = [inStored.get(name), inOld.get(name)];
    merged.push(`${rawName}:${before && own ? merge(before.value, own.value, value) : value}`);
  }
  for (const [name, { rawName, value }] of inStored) {
    if (!inOld.has(name) && !inNext.has(name)) merged.push(`${rawName}:${value}`);
  }
  return `{${merged.join()}}`;
}

function mergeList(stored: string, old: string, next: string): string {
  const storedItems = parts(stored);
  /** The stored spellings of each item, the first one last. */
  const spellings = new Map<string, string[]>();
  for (const item of parts(old).reverse()) {
    const known = spellings.get(item) ?? [];
    known.push(storedItems.pop() ?? item);
    spellings.set(item, known);
  }
  const merged = parts(next).map((item) => spellings.get(item)?.pop() ?? item);
  return `[${merged.join()}]`;
}

/** An object's fields, by their names without quotes and escapes. */
function fields(object: string): Map<string, { rawName: string; value: string }> {
  const all = parts(object);
  const byName = new Map<string, { rawName: string; value: string }>();
  for (let at = 0; at + 1 < all.length; at += 2) {
    const [rawName = "", value = ""] = all.slice(at, at + 2);
    byName.set(JSON.parse(Buffer.from(rawName, "latin1").toString()), { rawName, value });
  }
  return byName;
}

/** The items of an array, or the names and values of an object in turn. */
function parts(json: string): string[] {
  const found: string[] = [];
  let start = 1;
  let depth = 0;
  let isInString = false;
  for (let at = 1; at < json.length; at++) {
    const character = json.charAt(at);
    if (character === "\\") at += 1;
    else if (character === '"') isInString = !isInString;
    else if (isInString) continue;
    else if ("{[".includes(character)) depth += 1;
    else if ("}]".includes(character) && depth > 0) depth -= 1;
    else if (",:}]".includes(character) && depth === 0) {
      found.push(json.slice(start, at).trim());
      start = at + 1;
    }
  }
  return found.filter((part) => part !== "");
}
