/// <reference lib="es2020" preserve="true" />
// All that only generated modules import. It changes together with the generator.

import { script as makeScript, type ScriptCall } from "./operations/script.js";

export * from "./declarations.js";
export { type NearCacheDeclaration, nearCache } from "./near/cache.js";
export type { ScriptCall, WithTtl } from "./operations/script.js";
export * from "./roles/index.js";

/** Declares a script. Its declaration is evaluated at its first call. */
export function script<I, R>(declare: () => Parameters<typeof makeScript>[0]): ScriptCall<I, R> {
  let call: ScriptCall<I, R> | undefined;
  return (db, inputs) => {
    call ??= makeScript<I, R>(declare());
    return call(db, inputs);
  };
}
