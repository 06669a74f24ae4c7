import { parseEvents, YAMLException } from 'js-yaml';

/** Each costs two more readings of the document. */
const MOST_VALUES = 100;
const INDENT = ' '.repeat(128);

/**
 * Go lets quoted text and `[...]` go on in lines that are not indented, and writes such lines itself. The YAML standard
 * does not. Indentation means nothing there, so this adds it. Every line keeps its number.
 */
export function withStandardIndentation(document: string): string {
  let lines = document.split('\n');
  const indented = (from: number, to: number) => lines.map((it, at) => (at >= from && at < to ? INDENT + it : it));
  for (let count = 0; count < MOST_VALUES; count += 1) {
    const { reason, mark } = errorIn(lines) ?? {};
    if (reason !== 'deficient indentation' || mark === undefined) break;
    // With all the rest indented too, the next error is at the first line after that value.
    const end = errorIn(indented(mark.line, lines.length))?.mark?.line ?? lines.length;
    if (end <= mark.line) break;
    lines = indented(mark.line, end);
  }
  return lines.join('\n');
}

function errorIn(lines: string[]): YAMLException | undefined {
  try {
    parseEvents(lines.join('\n'), {});
    return undefined;
  } catch (error) {
    return error instanceof YAMLException ? error : undefined;
  }
}
