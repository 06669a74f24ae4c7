import { mapStrings } from '../placeholders.ts';
import { renderGoTemplate } from './go-template.ts';

/** What a generator gives a template. With `goTemplate` it is a tree, and otherwise flat, with dots in its keys. */
export type Parameters = Record<string, unknown>;

/** Renders each string. One that cannot be rendered stays as it is, which matters only if a name depends on it. */
export function render(template: unknown, parameters: Parameters, goTemplate: boolean): unknown {
  return mapStrings(template, (text) => {
    try {
      return renderText(text, parameters, goTemplate);
    } catch {
      return text;
    }
  });
}

/** Throws if a Go template cannot be rendered. In the other style, an unknown parameter stays as it is written. */
export function renderText(text: string, parameters: Parameters, goTemplate: boolean): string {
  if (!text.includes('{{')) return text;
  if (goTemplate) return renderGoTemplate(text, parameters);
  const flat = new Map(Object.entries(flattened(parameters)));
  return text.replace(/\{\{(.*?)\}\}/gs, (tag, key: string) => flat.get(key.trim()) ?? tag);
}

export function flattened(parameters: object, prefix = ''): Record<string, string> {
  return Object.fromEntries(
    Object.entries(parameters).flatMap(([key, value]: [string, unknown]) =>
      typeof value === 'object' && value !== null
        ? Object.entries(flattened(value, `${prefix}${key}.`))
        : [[prefix + key, String(value)]],
    ),
  );
}
