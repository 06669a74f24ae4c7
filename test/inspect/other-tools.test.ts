import { expect, test } from 'vitest';
import { flux } from '../lab/governed.ts';
import { checked } from './files.ts';

const RELEASES = 'releases:\n- {name: db, chart: c}\n';

test.each([
  ['main.tf', '# Données\r\nresource "helm_release" "db" {\r\n  name = "db"\r\n}\r\n', ':2 NotFollowed'],
  ['main.tf.json', '{"resource": {"helm_release": {"db": {}}}}', ':1 NotFollowed'],
  [
    'skaffold.yaml',
    'apiVersion: skaffold/v4\nkind: Config\ndeploy:\n  helm:\n    releases: [{name: db}]',
    ':5 NotFollowed',
  ],
  ['state.yaml', 'namespaces: {shop: {}}\napps:\n  db:\n    chart: c', ':2 NotFollowed'],
  ['state.toml', '[namespaces.shop]\n[apps.db]\nchart = "c"', ':2 NotFollowed'],
  ['helmwave.yml', RELEASES, ':1 NotFollowed'],
  ['devspace.yaml', 'deployments:\n  db:\n    helm: {}', ':3 NotFollowed'],
  ['play.yml', '- kubernetes.core.helm:\n    chart_ref: c', ':2 NotFollowed'],
  ['Tiltfile', "helm_resource('db', 'c')", ':1 NotFollowed'],
  ['kustomization.yaml', 'helmCharts: [{name: db}]', ':1 Template'],
  ['kustomization.yaml', 'kind: Component\nhelmCharts: [{name: db}]', ' NotFollowed'],
  ['app.yaml.gotmpl', 'kind: HelmRelease\nmetadata: {{ toJson . }}', ':1 Template'],
  ['.deploy/apps.yaml', RELEASES, ' NotApplied'],
  ['.deploy/fleet.yaml', 'defaultNamespace: shop', ' NotApplied'],
  ['.deploy/main.tf', 'resource "helm_release" "db" {}', ':1 NotFollowed'],
])('the releases in %s are listed as skipped', async (file, text, expected) => {
  expect((await checked({ [file]: text, 'other.yaml': {} })).said).toEqual([file + expected]);
});

test('helmCharts are listed under --no-build too', async () => {
  const { said } = await checked({ 'kustomization.yaml': { helmCharts: [{ name: 'db' }] } }, { build: false });
  expect(said).toEqual(['kustomization.yaml NotFollowed']);
});

test("the same tools' files are not listed if they have no release", async () => {
  const { said } = await checked({
    'other.yaml': {},
    'main.tf': '# resource "helm_release" "old" {}\nresource "aws_vpc" "main" {}',
    'skaffold.yaml': 'apiVersion: skaffold/v4\nkind: Config\ndeploy: {kubectl: {}}',
    'Cargo.toml': '[package]\nname = "apps"',
    'values.yaml.gotmpl': 'replicas: {{ .Values.replicas }}\n{{ toYaml .Values.more }}',
  });
  expect(said).toEqual([]);
});

test('a folder with nothing but such files is a mistake in the command', async () => {
  const { problems } = await checked({ 'Cargo.toml': '[package]' });
  expect(problems).toEqual([{ message: 'no .yaml, .yml or .json file in .' }]);
});

test('a file that is named is a manifest whatever it is called, unless it has such releases', async () => {
  const files = { 'a.yaml.tpl': flux.object('shop/db'), 'main.tf': 'resource "helm_release" "db" {\n  a = { b: [ }' };
  expect(await checked(files, { paths: Object.keys(files) })).toMatchObject({
    objects: 1,
    said: ['main.tf:1 NotFollowed'],
  });
});
