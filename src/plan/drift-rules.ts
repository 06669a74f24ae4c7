import { type HelmRelease, type ObjectRef, specField } from '../api/helm-release.ts';
import { inSpecField, typeMatcher } from '../manifest/spec-types.ts';
import { type Path, parsePath } from '../policy/path-expression.ts';

export interface DriftSettings {
  mode: 'Report' | 'Repair' | 'Ignore';
  /** The paths that are left out of the comparison, or `all`. */
  ignored: (ref: ObjectRef) => Path[] | 'all';
}

export function driftSettingsOf(object: HelmRelease, asked?: 'Repair'): DriftSettings {
  const { mode: own = 'Report', ignore = [] } = specField(object, 'drift') ?? {};
  const mode = asked ?? own;
  const rules = ignore.map(({ type, name, paths }, index) =>
    inSpecField(`spec.drift.ignore[${index}]`, () => ({
      type: type === undefined ? type : typeMatcher(type),
      name,
      paths: paths?.map(pathOf),
    })),
  );
  return {
    mode,
    ignored(ref) {
      const matching = rules.filter(({ type, name = ref.name }) => name === ref.name && (type?.(ref) ?? true));
      const all = mode === 'Ignore' || matching.some(({ paths }) => paths === undefined);
      return all ? 'all' : matching.flatMap(({ paths = [] }) => paths);
    },
  };
}

/** A JSON pointer can name a key that has dots, such as an annotation's. */
function pathOf(text: string): Path {
  if (!text.startsWith('/')) return parsePath(text);
  return text
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}
