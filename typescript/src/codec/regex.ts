/**
 * A `pattern`, as the generator parsed it. JavaScript's own expressions have another syntax, and
 * can take exponential time.
 */
export type Syntax =
  | readonly ["literal", string]
  /** The first and the last code point of each range, in order. */
  | readonly ["class", readonly number[]]
  | readonly ["all" | "any", readonly Syntax[]]
  | readonly ["repeat", Syntax, min: number, max?: number]
  | readonly ["start" | "end"];

/** A state of the automaton: it takes a character of `ranges`, or else moves on without one. */
interface Node {
  readonly id: number;
  readonly next: Node[];
  readonly ranges?: readonly number[];
  readonly anchor?: "start" | "end";
}

/** All the nodes that some text leads to, with the moves that are known so far. */
interface State {
  readonly nodes: readonly Node[];
  readonly ascii: (State | undefined)[];
  readonly others: Map<number, State>;
  accepts: boolean | undefined;
}

/** Past this many remembered nodes and moves, all are forgotten. */
const MAX_REMEMBERED = 100_000;

/** Matches a whole text in linear time, by building a deterministic automaton as far as needed. */
export class Regex {
  /** As the registry spells it. */
  readonly source: string;
  readonly #syntax: Syntax;
  readonly #final: Node = { id: 0, next: [] };
  readonly #states = new Map<string, State>();
  #nodeCount = 1;
  #remembered = 0;
  #first: Node | undefined;
  #start: State | undefined;

  constructor(source: string, syntax: Syntax) {
    this.source = source;
    this.#syntax = syntax;
  }

  test(text: string): boolean {
    this.#first ??= this.#compile(this.#syntax, this.#final);
    if (text === "") return reach([this.#first], true, true).includes(this.#final);
    this.#start ??= this.#state(reach([this.#first], true, false));
    let state = this.#start;
    for (let at = 0; at < text.length; at++) {
      const code = text.codePointAt(at) as number;
      if (code > 0xffff) at++;
      state = (code < 128 ? state.ascii[code] : state.others.get(code)) ?? this.#move(state, code);
    }
    state.accepts ??= reach(state.nodes, false, true).includes(this.#final);
    return state.accepts;
  }

  #move(from: State, code: number): State {
    if (++this.#remembered > MAX_REMEMBERED) {
      this.#states.clear();
      this.#start = undefined;
      this.#remembered = 0;
    }
    const taking = from.nodes.filter(({ ranges }) => ranges && covers(ranges, code));
    const next = taking.flatMap((node) => node.next);
    const to = this.#state(reach(next, false, false));
    if (code < 128) from.ascii[code] = to;
    else from.others.set(code, to);
    return to;
  }

  #state(nodes: Node[]): State {
    const name = Uint32Array.from(nodes, (node) => node.id)
      .sort()
      .join();
    let state = this.#states.get(name);
    if (state === undefined) {
      state = { nodes, ascii: new Array(128), others: new Map(), accepts: undefined };
      this.#states.set(name, state);
      this.#remembered += nodes.length + 128;
    }
    return state;
  }

  #node(node: Omit<Node, "id">): Node {
    return { id: this.#nodeCount++, ...node };
  }

  /** The node from which `syntax` leads to `after`. */
  #compile(syntax: Syntax, after: Node): Node {
    switch (syntax[0]) {
      case "literal":
        return Array.from(syntax[1], (char) => char.codePointAt(0) as number).reduceRight(
          (next, code) => this.#node({ next: [next], ranges: [code, code] }),
          after,
        );
      case "class":
        return this.#node({ next: [after], ranges: syntax[1] });
      case "all":
        return syntax[1].reduceRight((next, part) => this.#compile(part, next), after);
      case "any":
        return this.#node({ next: syntax[1].map((part) => this.#compile(part, after)) });
      case "repeat":
        return this.#repeat(syntax[1], syntax[2], syntax[3], after);
      default:
        return this.#node({ next: [after], anchor: syntax[0] });
    }
  }

  #repeat(part: Syntax, min: number, max: number | undefined, after: Node): Node {
    let first = after;
    let required = min;
    if (max === undefined) {
      const loop = this.#node({ next: [after] });
      const body = this.#compile(part, loop);
      loop.next.push(body);
      first = required-- > 0 ? body : loop;
    } else {
      for (let count = min; count < max; count++) {
        first = this.#node({ next: [this.#compile(part, first), after] });
      }
    }
    for (; required > 0; required--) first = this.#compile(part, first);
    return first;
  }
}

/** The nodes that `from` leads to without taking a character, less those that only pass on. */
function reach(from: readonly Node[], atStart: boolean, atEnd: boolean): Node[] {
  const seen = new Set(from);
  const stops = [];
  for (const node of seen) {
    const isBlocked = node.anchor === "start" ? !atStart : node.anchor === "end" && !atEnd;
    if (node.ranges || isBlocked || node.next.length === 0) stops.push(node);
    else for (const next of node.next) seen.add(next);
  }
  return stops;
}

function covers(ranges: readonly number[], code: number): boolean {
  const index = ranges.findIndex((last, at) => at % 2 === 1 && code <= last);
  return index > 0 && code >= (ranges[index - 1] as number);
}
