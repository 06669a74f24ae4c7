import { stringify } from 'yaml';
import type { Resource } from '../../src/api/object.ts';

/** Builders for the objects that test charts hold. */

export const DEPLOYMENTS: Resource = {
  group: 'apps',
  version: 'v1',
  kind: 'Deployment',
  plural: 'deployments',
  namespaced: true,
};

export const STATEFUL_SETS: Resource = { ...DEPLOYMENTS, kind: 'StatefulSet', plural: 'statefulsets' };

export const JOBS: Resource = { ...DEPLOYMENTS, group: 'batch', kind: 'Job', plural: 'jobs' };

export function yaml(...objects: object[]): string {
  return objects.map((object) => stringify(object, { compat: 'yaml-1.1', lineWidth: 0 })).join('---\n');
}

export function templates(...objects: object[]): Record<string, string> {
  return { 'templates/all.yaml': yaml(...objects) };
}

export function configMap(name: string, metadata: object = {}, data: object = {}) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, ...metadata }, data };
}

export function hook(events: string) {
  return { annotations: { 'helm.sh/hook': events } };
}

export function rbac(kind: 'Role' | 'ClusterRole', name: string, resources = ['configmaps']) {
  return {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind,
    metadata: { name },
    rules: [{ apiGroups: [''], resources, verbs: ['get'] }],
  };
}

/** The API server refuses it, in a dry run too. */
export function invalidService(name: string) {
  return { apiVersion: 'v1', kind: 'Service', metadata: { name }, spec: { ports: [{ port: 99_999 }] } };
}

/** Fails an install or an upgrade once its objects are applied: hooks are not part of the dry run. */
export function failingHook(name: string) {
  return { ...invalidService(name), metadata: { name, ...hook('post-install,post-upgrade') } };
}

/** With no kubelet, a hook like this never ends. */
export function endlessHook(events: string) {
  const spec = { restartPolicy: 'Never', containers: [{ name: 'main', image: 'busybox' }] };
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'endless', ...hook(events) }, spec };
}

export function widgets(group: string): Resource {
  return { group, version: 'v1', kind: 'Widget', plural: 'widgets', namespaced: true };
}

export function widgetCrd(group: string, description = 'first') {
  const schema = { openAPIV3Schema: { type: 'object', description, 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  };
}

/** A CRD for Widgets whose spec has just these fields. */
export function crdWithFields(group: string, properties: object) {
  const crd = widgetCrd(group);
  const spec = { type: 'object', properties };
  const schema = { openAPIV3Schema: { type: 'object', properties: { metadata: { type: 'object' }, spec } } };
  return { ...crd, spec: { ...crd.spec, versions: crd.spec.versions.map((it) => ({ ...it, schema })) } };
}

export function widget(group: string, name: string, spec: object = {}, metadata: object = {}) {
  return { apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name, ...metadata }, spec };
}

export function deployment(name: string, image = 'web:1', spec: object = {}) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'main', image }] } };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { selector: { matchLabels: labels }, template, ...spec },
  };
}

export function volumeClaim(name: string, metadata: object = {}) {
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name, ...metadata }, spec };
}

export function job(name: string, metadata: object = {}, container: object = {}) {
  const pod = { restartPolicy: 'Never', containers: [{ name: 'main', image: 'busybox', ...container }] };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata: { name, ...metadata }, spec: { template: { spec: pod } } };
}

export function secret(name: string, stringData: object, metadata: object = {}) {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name, ...metadata }, stringData };
}

/** The Deployment `web`, with more in its container. */
export function withContainer(more: object) {
  const web = deployment('web');
  Object.assign(web.spec.template.spec.containers[0]!, more);
  return web;
}

export function statefulSet(name: string, spec: object = {}) {
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: volumeClaim('data').spec }];
  return { ...deployment(name, 'db:1', { serviceName: name, volumeClaimTemplates, ...spec }), kind: 'StatefulSet' };
}
