import { withLastLineEnded } from '../../charts/last-line.ts';
import { splitDocuments } from '../../manifest/documents.ts';

/**
 * The files, by name and in order, in which Helm is given these values. Helm 3 reads only a file's first document, so
 * each gets a file of its own, named `values-TEXT-LINES.yaml` after its text and the number of lines before it.
 */
export function valuesFiles(texts: string[]): Record<string, string> {
  const files: Record<string, string> = {};
  for (const [index, text] of texts.entries()) {
    let linesBefore = 0;
    for (const document of splitDocuments(text)) {
      files[`values-${index}-${linesBefore}.yaml`] = withLastLineEnded(document);
      linesBefore += document.split('\n').length - 1;
    }
  }
  return files;
}

/** Which text, and which line of it, Helm's error is about, if it says that a values file cannot be parsed. */
export function unparsedValues(said: string): { index: number; line: number | undefined } | undefined {
  const [, index, linesBefore, detail = ''] = /^failed to parse values-(\d+)-(\d+)\.yaml(.*)/s.exec(said) ?? [];
  const line = /yaml: line (\d+)/.exec(detail)?.[1];
  if (index === undefined) return undefined;
  return { index: Number(index), line: line === undefined ? undefined : Number(linesBefore) + Number(line) };
}
