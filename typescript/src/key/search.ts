import type { Part } from "./pattern.js";

/** One place of a parameter in a pattern. */
export interface Place {
  readonly name: string;
  readonly part: Part;
  /** The literal text after it. */
  readonly after: string;
  /** The index of the parameter's first place. */
  readonly first: number;
  /** The literal text after the parameter's next place, if it has one. */
  readonly afterRepeat: string | undefined;
  /** Whether the text of this place, or of an earlier one, must come again later. */
  readonly awaitsRepeat: boolean;
}

/** The places and positions from which the rest of the key did not fit. */
type Failures = Set<number>;

/** Splits one key among a pattern's parameters, in polynomial time however ambiguous that is. */
export class Search {
  readonly params: Record<string, unknown> = {};
  readonly #places: readonly Place[];
  readonly #key: string;
  /** The text at each place so far. */
  readonly #texts: string[] = [];
  /** The failures that do not depend on the texts so far. */
  readonly #lasting: Failures = new Set();

  constructor(places: readonly Place[], key: string) {
    this.#places = places;
    this.#key = key;
  }

  /** Whether the key from `start` on fits the places from `index` on. */
  fits(index: number, start: number, failures = this.#lasting): boolean {
    const place = this.#places[index];
    if (place === undefined) return start === this.#key.length;
    const later = place.awaitsRepeat ? failures : this.#lasting;
    const fits =
      place.first < index
        ? this.#fitsRepeat(place, index, start, later)
        : this.#fitsFirst(place, index, start, later);
    if (!fits) failures.add(this.#state(index, start));
    return fits;
  }

  #fitsRepeat({ first, after }: Place, index: number, start: number, failures: Failures): boolean {
    const text = this.#texts[first] + after;
    const next = start + text.length;
    if (!this.#key.startsWith(text, start)) return false;
    return !failures.has(this.#state(index + 1, next)) && this.fits(index + 1, next, failures);
  }

  #fitsFirst(place: Place, index: number, start: number, failures: Failures): boolean {
    const { name, part, after, afterRepeat } = place;
    const repeats = afterRepeat !== undefined;
    const key = this.#key;
    const isLast = index + 1 === this.#places.length;
    const earliest = isLast ? Math.max(start, key.length - after.length) : start;
    for (let end = this.#latestEnd(part, start); end >= earliest; end--) {
      const next = end + after.length;
      if (!key.startsWith(after, end) || failures.has(this.#state(index + 1, next))) continue;
      const text = key.slice(start, end);
      if (repeats && !key.includes(text + afterRepeat, next)) continue;
      this.#texts[index] = text;
      this.params[name] = part.fromPart(text);
      if (this.params[name] === undefined) continue;
      // What failed with one text of a repeated parameter may fit with another.
      if (this.fits(index + 1, next, repeats ? new Set() : failures)) return true;
    }
    return false;
  }

  #latestEnd({ longest, forbidden }: Part, start: number): number {
    const rest = this.#key.slice(start, start + longest);
    const stop = forbidden ? rest.search(forbidden) : -1;
    return start + (stop < 0 ? rest.length : stop);
  }

  #state(index: number, start: number): number {
    return start * (this.#places.length + 1) + index;
  }
}
