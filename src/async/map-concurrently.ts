const AT_ONCE = 8;

/** As `Promise.all` over `map`, with only a few calls under way at a time. */
export async function mapConcurrently<T, U>(items: T[], map: (item: T) => Promise<U>): Promise<U[]> {
  const results: U[] = [];
  for (let start = 0; start < items.length; start += AT_ONCE)
    results.push(...(await Promise.all(items.slice(start, start + AT_ONCE).map(map))));
  return results;
}
