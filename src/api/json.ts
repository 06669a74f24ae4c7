// Charts hold 64-bit integers, such as a CRD's `maximum`, which a number cannot.

export function toJson(value: unknown): string {
  const raw = JSON as JSON & { rawJSON(text: string): unknown };
  return JSON.stringify(value, (_key, it: unknown) => (typeof it === 'bigint' ? raw.rawJSON(String(it)) : it));
}

/** JSON is YAML, but for the characters that YAML forbids or takes for a line break. */
export function asJsonYaml(value: unknown): string {
  return toJson(value).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
