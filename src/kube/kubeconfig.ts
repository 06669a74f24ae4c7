import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve, sep } from 'node:path';
import { load, YAMLException } from 'js-yaml';
import { z } from 'zod';
import { describeIssues } from '../api/fields.ts';
import { messageOf } from './errors.ts';

export interface KubeconfigChoice {
  kubeconfig?: string;
  context?: string;
}

// Go writes an absent field as null or as empty text.
const text = z
  .string()
  .nullish()
  .transform((value) => value || undefined);
const list = <T extends z.ZodType>(item: T) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

/** The paths in a file are relative to its own `folder`. */
function schemaIn(folder: string) {
  const path = text.transform((value) => value && resolve(folder, value));
  const cluster = z.object({
    server: text,
    'certificate-authority': path,
    'certificate-authority-data': text,
    'insecure-skip-tls-verify': z.boolean().nullish(),
    'tls-server-name': text,
    'proxy-url': text,
    extensions: list(z.object({ name: text, extension: z.unknown() })),
  });
  const exec = z.object({
    apiVersion: text,
    command: z.string().transform((command) => (command.includes(sep) ? resolve(folder, command) : command)),
    args: list(z.string()),
    env: list(z.object({ name: z.string(), value: text })),
    installHint: text,
    interactiveMode: text,
    provideClusterInfo: z.boolean().nullish(),
  });
  const user = z.object({
    'client-certificate': path,
    'client-certificate-data': text,
    'client-key': path,
    'client-key-data': text,
    token: text,
    tokenFile: path,
    username: text,
    password: text,
    as: text,
    'as-uid': text,
    'as-groups': list(z.string()),
    'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
    'auth-provider': z.unknown().optional(),
    exec: exec.nullish(),
  });
  const context = z.object({ cluster: text, user: text, namespace: text });
  const orEmpty = <T extends z.ZodType>(schema: T) => z.preprocess((value) => value ?? {}, schema);
  return orEmpty(
    z.object({
      'current-context': text,
      clusters: list(z.object({ name: text, cluster: orEmpty(cluster) })),
      users: list(z.object({ name: text, user: orEmpty(user) })),
      contexts: list(z.object({ name: text, context: orEmpty(context) })),
    }),
  );
}

type File = z.infer<ReturnType<typeof schemaIn>>;
export type ClusterEntry = Partial<File['clusters'][number]['cluster']> & { server: string };
export type UserEntry = Partial<File['users'][number]['user']>;

export interface Context {
  name: string;
  namespace: string | undefined;
  cluster: ClusterEntry;
  user: UserEntry | undefined;
}

/**
 * The context that kubectl would use, if the files name one. Of several files, the first to set the current context or
 * to define a name wins. client-node's loader lets the last win, and drops several of a user's fields.
 */
export function chosenContext({ kubeconfig, context }: KubeconfigChoice): Context | undefined {
  const files = kubeconfig ? [readFile(kubeconfig, { required: true })] : defaultPaths().map((path) => readFile(path));
  const name = context || files.find((file) => file['current-context'])?.['current-context'];
  if (name === undefined) return undefined;
  const named = <T extends { name?: string }>(entriesOf: (file: File) => T[], wanted: string | undefined) =>
    files.flatMap(entriesOf).find((entry) => entry.name === wanted);

  const chosen = named((file) => file.contexts, name)?.context;
  if (chosen === undefined) throw new Error(`the kubeconfig has no context "${name}"`);
  const cluster = named((file) => file.clusters, chosen.cluster)?.cluster;
  if (cluster?.server === undefined)
    throw new Error(`the kubeconfig has no server for the cluster "${chosen.cluster ?? ''}" of context "${name}"`);
  const user = named((file) => file.users, chosen.user)?.user;
  return { name, namespace: chosen.namespace, cluster: { ...cluster, server: cluster.server }, user };
}

function defaultPaths(): string[] {
  const listed = process.env['KUBECONFIG'];
  return listed ? listed.split(delimiter).filter(Boolean) : [join(homedir(), '.kube', 'config')];
}

function readFile(path: string, { required = false } = {}): File {
  const schema = schemaIn(dirname(path));
  try {
    const content = readFileSync(path, 'utf8');
    return schema.parse(/^\s*[^\s#]/m.test(content) ? load(content) : undefined);
  } catch (error) {
    if (!required && (error as NodeJS.ErrnoException).code === 'ENOENT') return schema.parse(undefined);
    throw new Error(`cannot read the kubeconfig ${path}: ${problemOf(error)}`);
  }
}

/** The parser's own message quotes the file, which holds credentials. */
function problemOf(error: unknown): string {
  if (error instanceof YAMLException)
    return `it is not valid YAML${error.mark ? ` at line ${error.mark.line + 1}` : ''}`;
  return error instanceof z.ZodError ? describeIssues(error, 'config') : messageOf(error);
}
