import { splitApiVersion } from '../api/object.ts';
import { printable } from './quote.ts';

// The commands that messages end in. People paste them, so tenants' text in one must stay a single word.

interface Target {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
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
