/** A value that several panels show. */
export class Value<T> {
  #current: T;
  readonly #watchers: ((value: T) => void)[] = [];

  constructor(initial: T) {
    this.#current = initial;
  }

  get(): T {
    return this.#current;
  }

  set(value: T): void {
    this.#current = value;
    for (const watcher of this.#watchers) watcher(value);
  }

  /** Calls watcher now, and at each change. */
  watch(watcher: (value: T) => void): void {
    this.#watchers.push(watcher);
    watcher(this.#current);
  }
}
