/** A function that computes its result once for each object. The result is kept no longer than the object, which must not change. */
export function remembered<K extends object, V>(compute: (key: K) => V): (key: K) => V {
  const results = new WeakMap<K, V>();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key) as V;
  };
}

/** The results, or their promises, that the sources of one run share, so that nothing is read, downloaded or rendered twice. */
export class Memo {
  private readonly values = new Map<string, unknown>();

  public once<T>(key: string, compute: () => T): T {
    if (!this.values.has(key)) this.values.set(key, compute());
    return this.values.get(key) as T;
  }
}
