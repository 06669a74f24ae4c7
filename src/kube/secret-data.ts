import type { KubeObject } from '../api/object.ts';

export interface Secret extends KubeObject {
  data?: Record<string, string>;
}

export function secretText({ data = {} }: Secret, key: string): string | undefined {
  return Object.hasOwn(data, key) ? Buffer.from(data[key] ?? '', 'base64').toString() : undefined;
}

export function encodeSecretData(texts: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, Buffer.from(text).toString('base64')]));
}
