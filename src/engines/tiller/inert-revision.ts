import { markLabels, type OwnerMark } from '../../naming/owner-mark.ts';
import type { Chart, Release } from '../../tiller/messages.ts';

/*
 * Tiller purges and rolls back by its newest manifest, and has no call that edits one. But it records an upgrade
 * before applying it, and stops at the first object that it cannot create. So an upgrade that begins with an
 * impossible object changes nothing in the cluster, and leaves a failed revision with a manifest of our choosing.
 */

// No Namespace can have this name, and Tiller applies Namespaces first.
const IMPOSSIBLE = 'apiVersion: v1\nkind: Namespace\nmetadata:\n  name: Never_Created';
const INERT_KEY = 'helm-tenancy.dev/inert';

/** `tombstone` precedes a purge that must delete nothing, and `bridge` a rollback. */
export type Purpose = 'tombstone' | 'bridge';

/**
 * Where two of `manifests` have one object, Tiller goes by the earlier. The mark keeps the release ours after a rollback
 * to one of helm-crd's revisions, which has none.
 */
export function inertChart(
  { chart: { metadata } }: Release,
  mark: OwnerMark,
  purpose: Purpose,
  manifests: string[],
): Chart {
  const annotations = { ...metadata.annotations, ...markLabels(mark), [INERT_KEY]: purpose };
  return verbatimChart({ name: 'inert', version: metadata.version, annotations }, [IMPOSSIBLE, ...manifests]);
}

/** A chart that renders these texts as they are. */
export function verbatimChart(metadata: Chart['metadata'], manifests: string[]): Chart {
  const files = manifests.map((text, index) => ({ name: String(index), data: Buffer.from(text) }));
  const templates = files.map(({ name }) => ({
    name: `templates/${name}.yaml`,
    data: Buffer.from(`{{ .Files.Get "${name}" }}`),
  }));
  return { metadata, templates, dependencies: [], values: null, files };
}

export function isInert({ chart, manifest }: Release, purpose: Purpose): boolean {
  // A chart can set the annotation itself, so what a purge would go by is checked too.
  const namesNothing = manifest.replace(/^\n---\n# Source: .*\n/, '') === IMPOSSIBLE;
  return chart.metadata.annotations[INERT_KEY] === purpose && (purpose === 'bridge' || namesNothing);
}

export function withoutImpossible(manifest: string): string {
  return manifest.replace(`# Source: inert/templates/0.yaml\n${IMPOSSIBLE}`, '');
}
