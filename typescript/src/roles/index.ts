// The classes of keys: one for each kind of the catalogue. `V` is a value, a member or an item.

import type { Codec, FlatCodec, RecordCodec } from "../codec/codec.js";
import { BaseKey } from "../key/key.js";

/** `Missing` is what a read of a missing key gives: `never` if the entry has a `default`. */
export class StringKey<V, _Missing = undefined, _NoSum = _Missing> extends BaseKey<Codec<V>> {}
/** `Field` names the fields that can be read and written by themselves. */
export class RecordKey<V, _Field extends keyof V = keyof V> extends BaseKey<RecordCodec<V>> {}
export class MapKey<V> extends BaseKey<Codec<V>> {}
export class SetKey<V> extends BaseKey<Codec<V>> {}
export class SortedSetKey<V> extends BaseKey<Codec<V>> {}
export class ListKey<V> extends BaseKey<Codec<V>> {}
export class MeterKey<_Id extends string = string> extends BaseKey<Codec<bigint>> {}
export class ChannelKey<V> extends BaseKey<Codec<V>> {}
/** `Group` names the declared consumer groups. */
export class StreamKey<V, _Group extends string = never> extends BaseKey<FlatCodec<V>> {}
