// What a bundle for a browser gets in place of `../generated.ts`: keys without their operations.

export * from "../declarations.js";
export {
  BaseKey as ChannelKey,
  BaseKey as LimitKey,
  BaseKey as ListKey,
  BaseKey as LockKey,
  BaseKey as MapKey,
  BaseKey as MeterKey,
  BaseKey as RecordKey,
  BaseKey as ScopeKey,
  BaseKey as SetKey,
  BaseKey as SortedSetKey,
  BaseKey as StreamKey,
  BaseKey as StringKey,
} from "../key/key.js";

export function script(): () => Promise<never> {
  return () => Promise.reject(new TypeError("a bundle for a browser cannot run a script"));
}

export function nearCache(): { connect(): Promise<never> } {
  return { connect: () => Promise.reject(new TypeError("a bundle for a browser cannot connect")) };
}
