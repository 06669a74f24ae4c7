import { stringify } from 'yaml';
import { splitApiVersion } from '../api/object.ts';
import { printable } from './quote.ts';

// The commands that messages end in. People paste them, so tenants' text in one must stay a single word.

interface Target {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
}

/** A merge patch of annotations, or of a spec whose texts are plain words. */
export interface Patch {
  metadata?: { annotations: Record<string, string> };
  spec?: object;
}

export function shellWord(text: string): string {
  return /^[\w@=:,./+-]+$/.test(text) ? text : `'${printable(text).replaceAll("'", `'\\''`)}'`;
}

/** `kubectl VERB OBJECTS... ARGUMENTS...`, once for each namespace. */
export function kubectl(verb: string, targets: Target[], ...rest: string[]): string {
  const commands = [...Map.groupBy(targets, ({ namespace }) => namespace)].map(([namespace, objects]) => {
    const names = objects.map(({ apiVersion, kind, name }) => {
      const { group } = splitApiVersion(apiVersion);
      return `${kind.toLowerCase()}${group && `.${group}`}/${name}`;
    });
    return ['kubectl', verb, ...(namespace ? ['-n', namespace] : []), ...names, ...rest].map(shellWord).join(' ');
  });
  return commands.join(' && ');
}

export function annotateCommand(targets: Target[], ...annotations: string[]): string {
  return kubectl('annotate', targets, '--overwrite', ...annotations);
}

/** It has no double quotes, because Helm escapes those when it prints a warning. */
export function patchCommand(targets: Target[], { metadata, spec }: Patch): string {
  const annotations = Object.entries(metadata?.annotations ?? {}).map((pair) => pair.join('='));
  if (spec === undefined) return annotateCommand(targets, ...annotations);
  const flow = stringify(spec, { collectionStyle: 'flow', flowCollectionPadding: false, lineWidth: 0 }).trim();
  return kubectl('patch', targets, '--type=merge', '-p', `spec: ${flow}`);
}

/** A message's reason code comes last. After a command it is a comment, so that the rest of the line can be pasted. */
export function withCode(message: string, reason: string): string {
  const endsInCommand = /: (kubectl|helm) /.test(message) && !message.endsWith('.');
  return `${message} ${endsInCommand ? '# ' : ''}[${reason}]`;
}
