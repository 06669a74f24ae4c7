/** As `Promise.all` over `map`, with only a few calls under way at a time. None starts once one has failed. */
export async function mapConcurrently<T, U>(items: T[], map: (item: T) => Promise<U>, atOnce = 8): Promise<U[]> {
  const results: U[] = [];
  // The workers share a generator, which the loop of the first one to fail closes for all.
  const queue = (function* () {
    yield* items.entries();
  })();
  const work = async (): Promise<void> => {
    for (const [index, item] of queue) results[index] = await map(item);
  };
  await Promise.all(Array.from({ length: Math.min(atOnce, items.length) }, work));
  return results;
}
