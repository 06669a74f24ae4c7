import { isRecord } from '../../../api/object.ts';
import { fleetName } from '../../../naming/adapters/fleet.ts';
import { listAt, textAt, valueAt } from '../../../naming/field-values.ts';
import type { Entry } from '../../read/documents.ts';
import type { Context } from '../context.ts';

const CRITERIA = ['clusterName', 'clusterSelector', 'clusterGroup', 'clusterGroupSelector'];
/** What a customization can change about a release's name and place. */
const NAMING_FIELDS = [['helm', 'releaseName'], ['namespace'], ['defaultNamespace'], ['doNotDeploy']];

/** The Bundle that Fleet makes of a GitRepo's `path`, as far as it names releases. `options` is its fleet.yaml. */
export function bundleOf(gitRepo: Entry['value'], path: string, options: unknown, context: Context): Entry['value'] {
  const { apiVersion, spec } = gitRepo;
  const name = textAt(options, 'name') ?? fleetName(path);
  const chosen = listAt(spec, 'targets').length > 0 ? listAt(spec, 'targets') : [{ clusterGroup: 'default' }];
  const overrides = valueAt(options, 'overrideTargets');
  const restrictions = (Array.isArray(overrides) ? overrides : chosen).map((target) =>
    Object.fromEntries(CRITERIA.map((field) => [field, valueAt(target, field)])),
  );
  const forced = textAt(spec, 'targetNamespace');
  const targets = [...customizationsOf(options, name, context), ...restrictions];
  return {
    apiVersion,
    kind: 'Bundle',
    metadata: { name, namespace: textAt(gitRepo, 'metadata', 'namespace') },
    spec: {
      helm: { releaseName: valueAt(options, 'helm', 'releaseName') },
      namespace: valueAt(options, 'namespace'),
      defaultNamespace: valueAt(options, 'defaultNamespace'),
      targets: targets.map((target) => (forced === undefined ? target : { ...target, namespace: forced })),
      targetRestrictions: restrictions,
    },
  };
}

function customizationsOf(options: unknown, bundle: string, context: Context): Record<string, unknown>[] {
  const all = [...listAt(options, 'targets'), ...listAt(options, 'targetCustomizations')].filter(isRecord);
  if (textAt(options, 'targetCustomizationMode') !== 'AllMatches') return all;
  // In this mode no customization hides another, and the last that matches has the last word.
  const naming = all.filter((it) => NAMING_FIELDS.some((path) => valueAt(it, ...path))).toReversed();
  if (naming.length > 1) {
    context.skip('Selector', `the customizations of its Bundle ${bundle} are judged one at a time, not merged.`);
  }
  return naming;
}
