import { isRecord } from '../../../api/object.ts';
import { listAt, textAt, valueAt } from '../../../naming/field-values.ts';
import { requirementsOf } from '../../../naming/selector.ts';
import { type Labels, selects } from '../../../policy/modes.ts';
import type { Entry } from '../../read/documents.ts';
import { type Context, dataOf } from '../context.ts';
import { standInName } from '../placeholders.ts';
import { flattened, type Parameters } from './parameters.ts';
import { normalizedName, PARTLY_KNOWN } from './template-functions.ts';

const SECRET_TYPE = 'argocd.argoproj.io/secret-type';
const IN_CLUSTER = {
  name: 'in-cluster',
  nameNormalized: 'in-cluster',
  server: 'https://kubernetes.default.svc',
  project: '',
};

export function matchesSelector(selector: unknown, labels: Labels): boolean {
  const matchExpressions = listAt(selector, 'matchExpressions').map((it) => ({
    key: textAt(it, 'key') ?? '',
    operator: textAt(it, 'operator') as 'In',
    values: listAt(it, 'values').map(String),
  }));
  return selects({ matchLabels: flattened(valueAt(selector, 'matchLabels') ?? {}), matchExpressions }, labels);
}

/** The clusters whose Secrets are in the files. Where none is, one stand-in takes the place of all that may match. */
export function clusterParameters(options: unknown, context: Context): Parameters[] {
  const selector = valueAt(options, 'selector');
  const requirements = requirementsOf(selector);
  const secrets = context.all('Secret').filter((secret) => {
    const labels = labelsOf(secret);
    return labels[SECRET_TYPE] === 'cluster' && matchesSelector(selector, labels);
  });
  const clusters = [...new Map(secrets.map(fromSecret).map((cluster) => [cluster['name'], cluster])).values()];
  if (clusters.length === 0) {
    const judged =
      requirements.length === 0
        ? "It was judged for Argo CD's own cluster only."
        : 'It was compared only with sets that have the same selector.';
    context.skip('Selector', `the clusters that it selects are not in the files. ${judged}`);
    if (requirements.length > 0) clusters.push(standIn(requirements));
  }
  // Argo CD's own cluster has no Secret by default, and so no label for a selector to match.
  if (requirements.length === 0 && !clusters.some(({ server }) => server === IN_CLUSTER.server))
    clusters.push(IN_CLUSTER);
  return valueAt(options, 'flatList') === true ? [{ clusters }] : clusters;
}

function labelsOf({ value }: Entry): Labels {
  return flattened(valueAt(value, 'metadata', 'labels') ?? {});
}

function fromSecret(secret: Entry): Parameters {
  const { name = '', server = '', project = '' } = dataOf(secret);
  const annotations = valueAt(secret.value, 'metadata', 'annotations');
  const metadata = { labels: labelsOf(secret), annotations: isRecord(annotations) ? annotations : {} };
  return { name, nameNormalized: name.startsWith('ENC[') ? name : normalizedName(name), server, project, metadata };
}

function standIn(requirements: string[]): Parameters {
  const name = standInName(requirements);
  const labels = Object.fromEntries(requirements.filter((it) => it.includes('=')).map((it) => it.split('=')));
  const metadata = { labels: { ...labels, [PARTLY_KNOWN]: true }, annotations: { [PARTLY_KNOWN]: true } };
  return { name, nameNormalized: name, server: name, metadata };
}
