import { existsSync, globSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { FAILURE_REASONS } from '../../src/api/failure.ts';
import { useLab } from '../lab/test-lab.ts';
import { clusterTool, PROGRAM, ROOT } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';

const PAGES = globSync(['*.md', 'docs/*.md', 'certs/*.md'], { cwd: ROOT });
const read = (page: string): string => readFileSync(join(ROOT, page), 'utf8');

function blocks(page: string, language: string): string[] {
  const fences = read(page).matchAll(new RegExp(`^( *)\`\`\`${language}\\n(.*?)^ *\`\`\`$`, 'gms'));
  return [...fences].map(([, indent = '', text = '']) => text.replace(new RegExp(`^${indent}`, 'gm'), ''));
}

const lab = useLab({ bare: true, replicas: 2 });

/** Runs a documented command in the checkout, against the lab. */
function shell(script: string) {
  const env = {
    KUBECONFIG: lab.cluster.kubeconfig,
    HOME: lab.cluster.directory,
    PATH: `${dirname(clusterTool('kubectl'))}:${process.env['PATH']}`,
  };
  return execa('bash', ['-ec', `helm-tenancy() { '${process.execPath}' '${PROGRAM}' "$@"; }\n${script}`], {
    cwd: ROOT,
    env,
    reject: false,
  });
}

test.each(PAGES)('every link in %s leads somewhere', (page) => {
  const anchorsOf = (target: string) =>
    read(target)
      .match(/(?<=^#+ ).*/gm)
      ?.map((title) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(
    ([, path = '', anchor = '']) => {
      const target = path === '' ? page : join(dirname(page), path);
      return !existsSync(join(ROOT, target)) || (anchor !== '' && !anchorsOf(target)?.includes(anchor));
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('every reason code is documented', () => {
  expect(FAILURE_REASONS.filter((reason) => !read('docs/helmrelease.md').includes(`\`${reason}\``))).toEqual([]);
  const admission = read('src/webhook/verdict.ts').match(/(?<=')[A-Z]\w+(?=')/g) ?? [];
  expect(admission).toContain('NameHeld');
  expect(
    admission.filter(
      (reason) =>
        !['Enforce', 'Warn', 'Audit'].includes(reason) && !read('docs/admission-reasons.md').includes(`\`${reason}\``),
    ),
  ).toEqual([]);
});

test('the transcript of check is what it prints', async () => {
  const [command = '', ...output] = blocks('docs/check-and-scan.md', 'console')[0]?.trim().split('\n') ?? [];
  expect((await shell(command.slice(2))).stdout).toBe(output.join('\n'));
});

test('the rollout goes from Audit through Warn to Enforce', async () => {
  const { cluster, product } = lab;
  const [audit = '', warn = '', enforce = ''] = blocks('docs/install.md', 'sh').filter((block) =>
    /policy/i.test(block),
  );
  expect((await shell('helm-tenancy scan')).exitCode).toBe(0);
  expect((await shell(audit)).exitCode).toBe(0);

  symlinkSync(join(ROOT, 'manifests'), cluster.path('manifests'));
  mkdirSync(cluster.path('mine'));
  writeFileSync(cluster.path('mine/kustomization.yaml'), blocks('docs/install.md', 'yaml')[0] ?? '');
  product.options.manifests = await cluster.kubectl(['kustomize', cluster.path('mine')]);
  expect(new Set(product.options.manifests.match(/image: .*/g))).toEqual(
    new Set(['image: registry.example.com/helm-tenancy:0.1.0']),
  );
  await product.install();
  await product.start();

  const [a, b] = [await lab.tenant('team-a'), await lab.tenant('team-b')];
  await a.kubectl(['apply', '-f', join(ROOT, 'examples/team-a-mydb.yaml')]);
  const duplicate = () => b.kubectl(['apply', '--dry-run=server', '-f', join(ROOT, 'examples/team-b-same-name.yaml')]);
  expect(await duplicate()).toMatchObject({ failed: false, stderr: '' });
  await shell(warn);
  await until('the warning', async () => (await duplicate()).stderr.startsWith('Warning:'));
  await shell(enforce);
  await until('the refusal', async () => (await duplicate()).failed);
});

test('every object in the docs is accepted, and the HelmRelease example installs', async () => {
  const objects = PAGES.flatMap((page) => blocks(page, 'yaml'))
    .flatMap((block) => parseAllDocuments(block).map((document) => document.toJS()))
    .filter((object) => /^(helm\.bitnami\.com|helm-tenancy\.dev|rbac)/.test(object?.apiVersion));
  expect(objects.length).toBeGreaterThan(3);
  for (const object of objects) await lab.cluster.kubectl(['apply', '--dry-run=server', '--filename=-'], object);

  await lab.applyPolicy();
  await lab.cluster.kubectl(['apply', '--filename=-'], blocks('docs/helmrelease.md', 'yaml')[0]);
  await lab.cluster.kubectl(['wait', '--for=condition=Ready', 'helmrelease/shop', '-n', 'team-a', '--timeout=60s']);
  await lab.cluster.kubectl(['create', 'namespace', 'shared']);
  expect((await shell(blocks('docs/confinement.md', 'sh')[0] ?? 'false')).exitCode).toBe(0);
});
