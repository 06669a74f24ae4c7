// Charts hold 64-bit integers, such as a CRD's `maximum`, which a number cannot.

export function toJson(value: unknown): string {
  const raw = JSON as JSON & { rawJSON(text: string): unknown };
  return JSON.stringify(value, (_key, it: unknown) => (typeof it === 'bigint' ? raw.rawJSON(String(it)) : it));
}

/** JSON is YAML, but for some characters. */
export function asJsonYaml(value: unknown): string {
  return escapedForYaml(toJson(value));
}

/** Escapes the characters that YAML forbids or takes for a line break. They must stand between double quotes. */
export function escapedForYaml(text: string): string {
  return text.replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, unicodeEscapes);
}

/** Each UTF-16 unit of the text as `\uXXXX`. */
export function unicodeEscapes(text: string): string {
  return text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
