import { existsSync, globSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { helmReleaseSpec } from '../../src/api/helm-release.ts';
import { tenancyPolicySpec } from '../../src/api/tenancy-policy.ts';
import { createProgram } from '../../src/cli/program.ts';
import { compilePolicy } from '../../src/policy/policy.ts';
import { ROOT } from '../lab/tools.ts';
import { blocks, PAGES, read, shell } from './pages.ts';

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

test('every page that the source, the manifests or the scripts name exists', () => {
  const files = globSync(['{src,scripts}/**/*.ts', 'manifests/**/*.{yaml,txt}'], { cwd: ROOT });
  const named = files.flatMap((file) => read(file).match(/docs\/[\w/-]+\.md/g) ?? []);
  expect(named).toContain('docs/isolation.md');
  expect(named.filter((page) => !PAGES.includes(page))).toEqual([]);
});

test('the reference has every metric that the source or an alert names', () => {
  const files = globSync(['src/**/*.ts', 'manifests/monitoring/*'], { cwd: ROOT });
  const namesIn = (text: string) =>
    new Set(text.match(/helm_tenancy_\w+/g)?.map((name) => name.replace(/_(bucket|sum|count)$/, '')));
  const named = namesIn(files.map(read).join('\n'));
  expect(named).toContain('helm_tenancy_releases');
  expect(named.difference(namesIn(read('docs/reference/metrics.md')))).toEqual(new Set());
});

test('the README leads to every page', () => {
  expect(PAGES.filter((page) => page !== 'README.md' && !read('README.md').includes(`](${page}`))).toEqual([]);
});

test('every source file that the architecture names exists', () => {
  const named = read('docs/architecture.md').match(/(?<=`)\w+\/[\w/-]+\.ts(?=`)/g) ?? [];
  expect(named).toContain('plan/step.ts');
  expect(named.filter((path) => !existsSync(join(ROOT, path.startsWith('test/') ? '' : 'src', path)))).toEqual([]);
});

describe('the examples of a spec', () => {
  const specs = PAGES.flatMap((page) => blocks(page, 'yaml')).flatMap((block) => parse(block)?.spec ?? []);
  // Most are fragments with no kind, and the two kinds share no field.
  const isPolicy = (spec: object): boolean => Object.keys(spec).some((field) => field in tenancyPolicySpec.shape);

  test('are valid policies, and lose no field', () => {
    const policies = specs.filter(isPolicy);
    expect(policies.length).toBeGreaterThan(3);
    for (const spec of policies) {
      expect(tenancyPolicySpec.parse(spec)).toEqual(spec);
      expect(() => compilePolicy(spec)).not.toThrow();
    }
  });

  test('or valid HelmReleases, and show each optional step', () => {
    const releases = specs.filter((it) => !isPolicy(it)).map((it) => ({ chartName: 'web', ...it }));
    for (const spec of releases) expect(helmReleaseSpec.parse(spec)).toEqual(spec);
    expect(releases.flatMap((it) => Object.keys(it))).toEqual(
      expect.arrayContaining(['allowDelete', 'onFailure', 'recreate', 'patches', 'interval', 'test', 'waitFor']),
    );
  });
});

test('every command that a page shows exists, with its flags', () => {
  const { commands } = createProgram('helm-tenancy');
  const shown = PAGES.flatMap((page) => [
    ...read(page).matchAll(/(?:^|`|[$|] )(?:helm-tenancy|kubectl tenancy) ([a-z]+)((?: [^`|\n]*)?)(?=`|$| \|)/gm),
  ]).filter(([text, , rest = '']) => text.startsWith('`') || rest.includes(' -'));
  expect(shown.length).toBeGreaterThan(20);
  const unknown = shown.filter(([, name, rest = '']) => {
    const known = commands.find((it) => it.name() === name)?.options.flatMap(({ short, long }) => [short, long]);
    return known === undefined || (rest.match(/(?<= )--?[a-z-]+/g) ?? []).some((flag) => !known.includes(flag));
  });
  expect(unknown.map(([text]) => text)).toEqual([]);
});

test('the transcript of check is what it prints', async () => {
  const [command = '', ...output] = blocks('docs/check-and-scan.md', 'console')[0]?.trim().split('\n') ?? [];
  expect((await shell(command.slice(2))).stdout).toBe(output.join('\n'));
});
