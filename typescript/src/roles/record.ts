import { checkSize, type Encoded, type RecordCodec } from "../codec/codec.js";
import { GET_FIELD, SET_RECORD, TOUCH_FIELD } from "../lua.js";
import type { Runner } from "../operations/op.js";
import {
  lookup,
  perform,
  type Row,
  rowOf,
  STRUCTURE,
  scripted,
  start,
} from "../operations/plan.js";
import { decodeFlat, encodeFlat } from "../operations/values.js";
import { DECODE, ENCODE, PARSE, READ } from "../operations/whole.js";
import { type Command, call } from "../transport/command.js";
import { bytes, flag, isMissing, list, nothing, type Reply } from "../transport/reply.js";
import { LoadableKey } from "./stored.js";

/** A hash that holds a record or a union. `Field` names what can be read and written by itself. */
export class RecordKey<V, Field extends keyof V = keyof V> extends LoadableKey<V, RecordCodec<V>> {
  get [STRUCTURE](): string {
    return "hash";
  }

  [READ](): Command {
    return start(this, rowOf(this.spec, "get"), []);
  }

  [DECODE](reply: Reply): V | undefined {
    return isMissing(reply) ? undefined : decodeFlat(this.spec, reply);
  }

  [PARSE](reply: Reply): V {
    return this.spec.codec.decodeFlat(list(reply).map(bytes));
  }

  [ENCODE](value: unknown): Encoded[] {
    return this.spec.codec.encodeFlat(value);
  }

  /** Reads the record. An invalid one is a logged miss for a cache, and an error for a `kv`. */
  get(db: Runner): Promise<V | undefined> {
    const decode = (reply: Reply) => this[DECODE](reply);
    return perform(db, this, "get", lookup(decode));
  }

  /**
   * Validates and stores the record. Fields that are absent, or that belong to another variant, are
   * removed. Fields that the registry does not declare stay.
   */
  set(db: Runner, value: V): Promise<void> {
    const build = () => {
      const fields = encodeFlat(this.spec, value);
      const present = new Set(fields.filter((_, place) => place % 2 === 0));
      const unset = this.spec.codec.names.filter((name) => !present.has(name));
      return scripted(this, SET_RECORD, ["", unset.length, ...unset, ...fields]);
    };
    return perform(db, this, "set", { creates: true, build, decode: nothing });
  }

  /** Reads one field. It returns `undefined` if the record is missing. */
  getField<F extends Field & string>(db: Runner, field: F): Promise<V[F] | undefined> {
    const build = ({ setsTtl }: Row) => {
      this.spec.codec.field(field);
      return setsTtl ? scripted(this, TOUCH_FIELD, [field]) : call(GET_FIELD, [this.key], [field]);
    };
    const decode = (reply: Reply) => {
      const [value] = list(reply);
      if (value === undefined) return undefined;
      const stored = value === null ? [] : [bytes(value)];
      checkSize(stored, this.spec.maxSize);
      return this.spec.codec.field(field).decodeField(stored[0]) as V[F];
    };
    return perform(db, this, "getField", lookup(decode, build));
  }

  /** Validates and stores one field of an existing record, and returns whether there was one. */
  setField<F extends Field & string>(db: Runner, field: F, value: V[F]): Promise<boolean> {
    const build = () => {
      const encoded = this.spec.codec.field(field).encodeField(value);
      checkSize([encoded ?? ""], this.spec.maxSize);
      const change = encoded === undefined ? [1, field] : [0, field, encoded];
      return scripted(this, SET_RECORD, ["existing", ...change]);
    };
    return perform(db, this, "setField", { build, decode: flag });
  }
}
