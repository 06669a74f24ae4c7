import { parseEvents, YAMLException } from 'js-yaml';

/** Each costs one more reading of the document. */
const MOST_LINES = 500;

/**
 * Go lets quoted text and `[...]` go on in lines that are not indented, and writes such lines itself. The YAML standard
 * does not. Indentation means nothing there, so this adds it. Every line keeps its number.
 */
export function withStandardIndentation(document: string): string {
  const lines = document.split('\n');
  for (let count = 0, last: number | undefined; count < MOST_LINES; count += 1) {
    const at = firstUnindented(lines.join('\n'));
    if (at === undefined || at === last) break;
    lines[at] = ' '.repeat(128) + (lines[at] ?? '');
    last = at;
  }
  return lines.join('\n');
}

function firstUnindented(document: string): number | undefined {
  try {
    parseEvents(document, {});
    return undefined;
  } catch (error) {
    return error instanceof YAMLException && error.reason === 'deficient indentation' ? error.mark?.line : undefined;
  }
}
