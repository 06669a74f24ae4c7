import { stringify } from 'yaml';
import type { ChartFiles } from '../../../src/charts/archive.ts';
import { TillerClient } from '../../../src/tiller/client.ts';
import type { Chart, Code, Release } from '../../../src/tiller/messages.ts';
import { soon } from '../tenant.ts';

export function object(kind: string, name: string, metadata: object = {}, body: object = {}): object {
  const apiVersion = kind.includes('Role') ? 'rbac.authorization.k8s.io/v1' : kind === 'Job' ? 'batch/v1' : 'v1';
  return { apiVersion, kind, metadata: { name, ...metadata }, ...body };
}

export const configMap = (name: string, v = 'a', metadata: object = {}) =>
  object('ConfigMap', name, metadata, { data: { v } });
/** It renders, and the API server refuses it. */
export const invalid = (name: string) => object('ConfigMap', name, {}, { data: { 'bad key': 'x' } });
/** With no kubelet, it never becomes ready. */
export const pod = (name: string) => object('Pod', name, {}, { spec: { containers: [{ name: 'c', image: 'x' }] } });
export const hook = (events: string, metadata: object = {}) => ({
  ...metadata,
  annotations: { 'helm.sh/hook': events },
});

/** A chart for either engine that renders the objects in its values. */
export const OBJECTS_CHART = {
  'Chart.yaml': '{apiVersion: v1, name: objects, version: 1.0.0}',
  'templates/all.yaml': '{{ range .Values.objects }}\n---\n{{ toJson . }}\n{{ end }}',
};

export const valuesFor = (...objects: object[]): string => stringify({ objects });

export function chartFiles(files: Record<string, string>): ChartFiles {
  return new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)]));
}

/** Uses Tiller as helm-crd and the helm CLI do: with no mark and no check. */
export class ByHand {
  readonly client: TillerClient;

  constructor(host: string) {
    this.client = new TillerClient({ host });
  }

  async install(namespace: string, name: string, raw: string, annotations: Record<string, string> = {}): Promise<void> {
    await this.client.call(
      'InstallRelease',
      { name, namespace, chart: objectsChart(annotations), values: { raw } },
      soon(),
    );
  }

  async upgrade(name: string, raw: string): Promise<void> {
    await this.client.call('UpdateRelease', { name, chart: objectsChart(), values: { raw } }, soon());
  }

  history(name: string): Promise<Release[]> {
    return this.client.history(name, 100, soon());
  }

  /** Oldest first. */
  async codes(name: string): Promise<Code[]> {
    return (await this.history(name)).map(({ info }) => info.status.code).reverse();
  }
}

function objectsChart(annotations: Record<string, string> = {}): Chart {
  return {
    metadata: { name: 'objects', version: '1.0.0', annotations },
    templates: [{ name: 'templates/all.yaml', data: Buffer.from(OBJECTS_CHART['templates/all.yaml']) }],
    dependencies: [],
    values: null,
    files: [],
  };
}
