/** Where an item stands in a `Queue`. */
export interface Place<T> {
  readonly item: T;
  previous: Place<T> | undefined;
  next: Place<T> | undefined;
}

/** Items in the order that they came. Any can leave, and faster than from a `Set`. */
export class Queue<T> {
  first: Place<T> | undefined;
  last: Place<T> | undefined;

  push(item: T): Place<T> {
    const place = { item, previous: this.last, next: undefined };
    if (this.last) this.last.next = place;
    this.first ??= place;
    this.last = place;
    return place;
  }

  /** It does nothing if the item has left already. */
  remove(place: Place<T>): void {
    const { previous, next } = place;
    if (previous === undefined && this.first !== place) return;
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
    place.previous = place.next = undefined;
  }

  /** A copy, so that items can leave during a loop. */
  places(): Place<T>[] {
    const places = [];
    for (let place = this.first; place; place = place.next) places.push(place);
    return places;
  }
}
