/**
 * Makes `instanceof Class` true for the objects of every copy of that class. A hot reload, or a
 * framework that bundles each route by itself, loads this package more than once.
 */
export function shareAcrossCopies(Class: { readonly prototype: object }, name: string): void {
  const mark = Symbol.for(`keyplan.${name}`);
  Object.defineProperty(Class.prototype, mark, { value: true });
  Object.defineProperty(Class, Symbol.hasInstance, {
    value(this: unknown, value: unknown): boolean {
      // A subclass inherits this method, and keeps the usual meaning.
      if (this !== Class) return Function.prototype[Symbol.hasInstance].call(this, value);
      return typeof value === "object" && value !== null && mark in value;
    },
  });
}
