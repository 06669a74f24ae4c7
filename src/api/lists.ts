/** The first item with each key, in the order of `items`. */
export function firstOfEach<T>(items: Iterable<T>, keyOf: (item: T) => string): T[] {
  return [...Map.groupBy(items, keyOf).values()].flatMap((alike) => alike.slice(0, 1));
}
