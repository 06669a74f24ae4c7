import { z } from 'zod';
import type { KubeObject } from '../api/object.ts';
import { textAt } from '../naming/field-values.ts';
import type { Located, Rendered } from './refs.ts';

export const HOOK_ANNOTATION = 'helm.sh/hook';
export const HOOK_DELETE_POLICY = 'helm.sh/hook-delete-policy';

/** How a hook's last run went, as Helm's record has it. */
export const hookRun = z.object({
  started_at: z.string().optional(),
  completed_at: z.string().optional(),
  phase: z.string(),
});

/** One document that is a hook. It has several objects if it is a List. */
export interface Hook<T = Located> {
  name: string;
  objects: T[];
  /** As the engine read them, such as `pre-install` or `test`. */
  events: string[];
  weight: number;
  deletePolicies: string[];
  logPolicies: string[];
  lastRun?: z.infer<typeof hookRun>;
}

/** All that a revision consists of. */
export interface Manifest<T = Located> {
  /** In the order in which Helm applies them. */
  objects: T[];
  hooks: Hook<T>[];
}

export function isHook({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[HOOK_ANNOTATION] !== undefined;
}

export function deletePoliciesOf(object: KubeObject | undefined): string[] {
  return listedIn(object, HOOK_DELETE_POLICY);
}

/** Reads a hook's settings from its annotations, where no record of Helm's gives them. */
export function hookOf<T extends Rendered>(
  objects: T[],
  events = listedIn(objects[0]?.object, HOOK_ANNOTATION),
): Hook<T> {
  const first = objects[0]?.object;
  return {
    name: first?.metadata.name ?? '',
    objects,
    events: [...new Set(events.map((event) => (/^test-(success|failure)$/.test(event) ? 'test' : event)))],
    weight: Number(/^[-+]?\d+$/.exec(first?.metadata.annotations?.['helm.sh/hook-weight'] ?? '')?.[0] ?? 0),
    deletePolicies: deletePoliciesOf(first),
    logPolicies: listedIn(first, 'helm.sh/hook-output-log-policy'),
  };
}

function listedIn(object: KubeObject | undefined, annotation: string): string[] {
  const text = textAt(object, 'metadata', 'annotations', annotation);
  return text?.split(',').map((it) => it.trim().toLowerCase()) ?? [];
}

/** The hooks of an event, in the order in which Helm runs them. */
export function hooksOn<T>(event: string, hooks: Hook<T>[]): Hook<T>[] {
  const byName = (a: Hook<T>, b: Hook<T>): number => Number(a.name > b.name) - Number(a.name < b.name);
  return hooks.filter(({ events }) => events.includes(event)).sort((a, b) => a.weight - b.weight || byName(a, b));
}

/** Without the hooks that only a test creates. */
export function withoutTests<T extends { events: string[] }>(hooks: T[]): T[] {
  return hooks.filter(({ events }) => events.some((event) => event !== 'test'));
}

export function objectsOf<T>(hooks: Hook<T>[]): T[] {
  return hooks.flatMap(({ objects }) => objects);
}

/** A revision's objects and those of its hooks. Its tests count only where the spec has them run. */
export function allObjects<T>({ objects, hooks }: Manifest<T>, { test = false }: { test?: boolean } = {}): T[] {
  return [...objects, ...objectsOf(test ? hooks : withoutTests(hooks))];
}

/** Replaces the objects, and each hook's. A hook that is left with none is dropped. */
export function mapManifest<T, U>({ objects, hooks }: Manifest<T>, map: (objects: T[]) => U[]): Manifest<U> {
  const mapped = hooks.map((hook) => ({ ...hook, objects: map(hook.objects) }));
  return { objects: map(objects), hooks: mapped.filter((hook) => hook.objects.length > 0) };
}
