import { withLastLineEnded } from '../../charts/last-line.ts';

/** The files, by name and in order, in which Helm is given these values. */
export function valuesFiles(texts: string[]): Record<string, string> {
  return Object.fromEntries(texts.map((text, index) => [`values-${index}.yaml`, withLastLineEnded(text)]));
}
