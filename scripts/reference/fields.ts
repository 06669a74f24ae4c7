import { CUSTOM_RESOURCE_DEFINITIONS } from '../../src/api/crds.ts';
import { code, page, plain, table } from './markdown.ts';

interface Schema {
  type?: string;
  description?: string;
  enum?: string[];
  minimum?: number;
  maximum?: number;
  maxItems?: number;
  required?: string[];
  properties?: Record<string, Schema>;
  items?: Schema;
}

interface Definition {
  group: string;
  scope: string;
  names: { kind: string };
  versions: [{ name: string; schema: { openAPIV3Schema: Schema } }];
}

function typeOf({ type = 'any', enum: choices, items, minimum, maximum, maxItems }: Schema): string {
  if (choices) return choices.map(code).join(', ');
  if (items) return `list of ${typeOf(items)}${maxItems ? `, at most ${maxItems}` : ''}`;
  return maximum !== undefined && maximum < Number.MAX_SAFE_INTEGER ? `${type}, ${minimum} to ${maximum}` : type;
}

function rowsOf({ properties = {}, required = [] }: Schema, prefix: string): string[][] {
  return Object.entries(properties).flatMap(([name, field]) => [
    [
      code(prefix + name),
      typeOf(field) + (required.includes(name) ? ', required' : ''),
      plain(field.description ?? ''),
    ],
    ...(field.items ? rowsOf(field.items, `${prefix}${name}[].`) : rowsOf(field, `${prefix}${name}.`)),
  ]);
}

export function fieldsPage(): string {
  const sections = CUSTOM_RESOURCE_DEFINITIONS.flatMap((crd) => {
    const { group, scope, names, versions } = crd['spec'] as Definition;
    const [{ name: version, schema }] = versions;
    const { description = '', properties = {} } = schema.openAPIV3Schema;
    const parts = Object.entries(properties).filter(([name]) => name === 'spec' || name === 'status');
    return [
      `## ${names.kind}`,
      `${code(`${group}/${version}`)}, ${scope === 'Cluster' ? 'cluster-scoped' : 'namespaced'}. ${plain(description)}`,
      ...parts.map(([name, part]) => table([`Field of ${code(name)}`, 'Type', 'Meaning'], rowsOf(part, ''))),
    ];
  });
  return page('Fields', 'src/api', '`kubectl explain` prints the same text.', ...sections);
}
