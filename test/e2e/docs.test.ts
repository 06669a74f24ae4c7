import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { VERSION } from '../../src/cli/version.ts';
import { blocks, PAGES, shell } from '../docs/pages.ts';
import { useLab } from '../lab/test-lab.ts';
import { ROOT } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';

describe('on an empty cluster', () => {
  const lab = useLab({ bare: true, replicas: 2 });

  test('the rollout goes from Audit through Warn to Enforce', async () => {
    const { cluster, product } = lab;
    const [audit = '', warn = '', enforce = ''] = blocks('docs/install.md', 'sh').filter((block) =>
      /policy/i.test(block),
    );
    expect((await shell('helm-tenancy scan', cluster)).exitCode).toBe(0);
    expect((await shell(audit, cluster)).exitCode).toBe(0);

    symlinkSync(join(ROOT, 'manifests'), cluster.path('manifests'));
    mkdirSync(cluster.path('mine'));
    writeFileSync(cluster.path('mine/kustomization.yaml'), blocks('docs/install.md', 'yaml')[0] ?? '');
    product.options.manifests = await cluster.kubectl(['kustomize', cluster.path('mine')]);
    expect(new Set(product.options.manifests.match(/image: .*/g))).toEqual(
      new Set([`image: registry.example.com/helm-tenancy:${VERSION}`]),
    );
    await product.install();
    await product.start();

    const [a, b] = [await lab.tenant('team-a'), await lab.tenant('team-b')];
    await a.kubectl(['apply', '-f', join(ROOT, 'examples/team-a-mydb.yaml')]);
    const duplicate = () =>
      b.kubectl(['apply', '--dry-run=server', '-f', join(ROOT, 'examples/team-b-same-name.yaml')]);
    expect(await duplicate()).toMatchObject({ failed: false, stderr: '' });
    await shell(warn, cluster);
    await until('the warning', async () => (await duplicate()).stderr.startsWith('Warning:'));
    await shell(enforce, cluster);
    await until('the refusal', async () => (await duplicate()).failed);
  });
});

describe('once installed', () => {
  const lab = useLab();

  test('every object in the docs is accepted, and the HelmRelease example installs', async () => {
    await lab.tenant('team-a');
    const objects = PAGES.flatMap((page) => blocks(page, 'yaml'))
      .flatMap((block) => parseAllDocuments(block).map((document) => document.toJS()))
      .filter((object) => /^(helm\.bitnami\.com|helm-tenancy\.dev|rbac)/.test(object?.apiVersion));
    expect(objects.length).toBeGreaterThan(3);
    for (const object of objects) await lab.cluster.kubectl(['apply', '--dry-run=server', '--filename=-'], object);

    await lab.cluster.kubectl(['apply', '--filename=-'], blocks('docs/helmrelease.md', 'yaml')[0]);
    await lab.cluster.kubectl(['wait', '--for=condition=Ready', 'helmrelease/shop', '-n', 'team-a', '--timeout=60s']);
    await lab.cluster.kubectl(['create', 'namespace', 'shared']);
    expect((await shell(blocks('docs/confinement.md', 'sh')[0] ?? 'false', lab.cluster)).exitCode).toBe(0);
  });
});
