import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const ROOT = join(import.meta.dirname, '..');
const CHART = 'manifests/charts/helm-tenancy';
const CRD_CHART = 'manifests/charts/helm-tenancy-crds';

type Edit = [pattern: RegExp, replacement: string];

const when = (condition: string): Edit => [/^.*$/s, `{{- if ${condition} }}\n$&{{- end }}\n`];
const CERT_MANAGER = 'eq .Values.certificates.source "cert-manager"';

/** The manifests that the chart shares with kustomize, and what makes each a template. */
const SHARED: Record<string, Edit[]> = {
  'manifests/base/tenant-roles.yaml': [],
  'manifests/base/webhook-roles.yaml': [],
  'manifests/base/guard-roles.yaml': [],
  'manifests/base/claims-roles.yaml': [],
  'manifests/base/flow-control.yaml': [],
  'manifests/base/service.yaml': [
    [
      /^spec:\n/m,
      '$&  {{- if not (include "helm-tenancy.apart" .) }}\n  publishNotReadyAddresses: true\n  {{- end }}\n',
    ],
  ],
  'manifests/base/webhooks.yaml': [
    [
      /^ {2}name: helm-tenancy\n {2}annotations:\n/gm,
      `$&    {{- if ${CERT_MANAGER} }}\n    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/helm-tenancy-serving\n    {{- end }}\n`,
    ],
  ],
  'manifests/default/release-roles.yaml': [
    [/\[edit\]/, '{{ toJson .Values.reconciler.deployerRoles }}'],
    when('include "helm-tenancy.installs" .'),
  ],
  'manifests/default/admission-policies.yaml': [when('include "helm-tenancy.installs" .')],
  'manifests/default/network-policy.yaml': [
    [
      /^ {8}- port: 8443\n/m,
      '$&      {{- with .Values.networkPolicy.apiServerCIDRs }}\n      from:\n        {{- range . }}\n        - ipBlock: { cidr: {{ quote . }} }\n        {{- end }}\n      {{- end }}\n',
    ],
    [/port: 8443/, 'port: {{ .Values.webhook.port }}'],
    [/port: 8080/, 'port: {{ .Values.webhook.healthPort }}'],
    when('.Values.networkPolicy.enabled'),
  ],
  'certs/cert-manager/certificates.yaml': [
    [/helm-tenancy\.helm-tenancy\.svc/, '"helm-tenancy.{{ .Release.Namespace }}.svc"'],
    when(CERT_MANAGER),
  ],
};

function template(source: string, edits: Edit[]): string {
  let text = readFileSync(join(ROOT, source), 'utf8')
    .replace(/^ *#.*\n/gm, '')
    .replace(/\bnamespace: helm-tenancy\b(?!-)/g, 'namespace: {{ quote .Release.Namespace }}');
  for (const [pattern, replacement] of edits) {
    if (text.search(pattern) === -1) throw new Error(`${source} no longer matches ${pattern}`);
    text = text.replace(pattern, replacement);
  }
  return `{{- /* Generated from ${source} by \`make generate\`. Do not edit. */}}\n${text}`;
}

/** The charts' generated files, by path. `crds` holds each CRD's YAML by file name. */
export function chartFiles(crds: [file: string, yaml: string][]): [string, string][] {
  // Uninstalling must keep them: deleting a CRD deletes every object of its kind.
  const kept = (yaml: string): string =>
    yaml.replace(/^metadata:\n/m, '$&  annotations:\n    helm.sh/resource-policy: keep\n');
  const optional = (file: string, yaml: string): string =>
    file === 'helmreleases.yaml' ? yaml.replace(...when('dig "helmRelease" true .Values.AsMap')) : yaml;
  const crdTemplates = crds.map(([file, yaml]): [string, string] => [`templates/${file}`, optional(file, kept(yaml))]);
  const crdChart = ['Chart.yaml', 'values.yaml'].map((file) => [
    file,
    readFileSync(join(ROOT, CRD_CHART, file), 'utf8'),
  ]);
  return [
    ...Object.entries(SHARED).map(([source, edits]): [string, string] => [
      `${CHART}/templates/${source.split('/').at(-1)}`,
      template(source, edits),
    ]),
    // Their braces are Prometheus's and Grafana's, so they are files and not templates.
    ...['alerts.yaml', 'dashboard.json'].map((file): [string, string] => [
      `${CHART}/files/${file}`,
      readFileSync(join(ROOT, 'manifests/monitoring', file), 'utf8'),
    ]),
    ...crdTemplates.map(([path, text]): [string, string] => [`${CRD_CHART}/${path}`, text]),
    // A copy, so that the chart installs from a checkout with no `helm dependency build`.
    ...[...crdChart, ...crdTemplates].map(([path, text = '']): [string, string] => [
      `${CHART}/charts/helm-tenancy-crds/${path}`,
      text,
    ]),
  ];
}
