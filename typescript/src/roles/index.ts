// The classes of keys: one for each kind of the catalogue.

export { ChannelKey } from "./channel.js";
export { LimitKey } from "./limit.js";
export { ListKey } from "./list.js";
export { LockKey } from "./lock.js";
export { MapKey } from "./map.js";
export type { Member } from "./member.js";
export { MeterKey } from "./meter.js";
export { RecordKey } from "./record.js";
export { ScopeKey } from "./scope.js";
export { SetKey } from "./set.js";
export { SortedSetKey } from "./sorted-set.js";
export { StreamKey } from "./stream.js";
export { StringKey } from "./string.js";
