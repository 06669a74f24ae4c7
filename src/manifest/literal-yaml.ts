import { Document, visit } from 'yaml';
import { escapedForYaml, unicodeEscapes } from '../api/json.ts';
import type { Rendered } from './refs.ts';

const PLAIN = /^[A-Za-z][\w./-]*$/;
const YAML_1_1_WORD = /^(y|n|yes|no|on|off|true|false|null)$/i;
// "{" could open a template action, and Helm deletes "<no value>" from its output.
const UNSAFE = /\{(?=\{)|<(?=no value>)/g;

/** YAML that every parser reads alike, and that comes out of Helm's template engine as it went in. */
export function literalYaml(value: unknown): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_key, node) {
      if (typeof node.value !== 'string') return;
      node.type = PLAIN.test(node.value) && !YAML_1_1_WORD.test(node.value) ? 'PLAIN' : 'QUOTE_DOUBLE';
    },
  });
  // Each match lies inside double quotes, where an escape stands for the same character.
  return escapedForYaml(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true })).replace(UNSAFE, unicodeEscapes);
}

/** In the form of Helm's own manifests. */
export function literalManifest(objects: Rendered[]): string {
  return objects
    .map(({ object, source }) => `---\n${source ? `# Source: ${source}\n` : ''}${literalYaml(object)}`)
    .join('');
}
