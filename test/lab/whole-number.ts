/** An environment variable's value. A typo must not become NaN, which ends a loop at once and so passes for a clean run. */
export function wholeNumber(variable: string, fallback: number): number {
  const text = process.env[variable];
  if (text === undefined) return fallback;
  if (!/^\d+$/.test(text)) throw new Error(`${variable} must be a whole number, not ${JSON.stringify(text)}`);
  return Number(text);
}
