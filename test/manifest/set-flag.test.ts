import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { withSet } from '../../src/manifest/set-flag.ts';
import { valuesText } from '../../src/operate/values-flags.ts';
import { chartArchive } from '../lab/chart-repository.ts';
import { HELM } from '../lab/tools.ts';

const quiet = () => undefined;

test('a chart sees the same values as it would from Helm with the same flags', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'set-flag-'));
  const chart = { 'values.yaml': '{dropped: 1, kept: 2}', 'templates/v.yaml': 'values: {{ toJson .Values }}' };
  writeFileSync(join(cwd, 'chart.tgz'), await chartArchive('echo', '1.0.0', chart));
  const files = [
    { origin: 'one.yaml', text: 'map: {a: 1, b: yes}\nlist: [{x: 1, y: 2}, two]\nmode: 0755\nword: "on"' },
    { origin: 'two.yaml', text: '\ufeffmap: {a: 2}\r\nwhen: 2024-01-01\r\n' },
  ];
  const set = [
    'a.b.c=1,a.b.d=true,a.e=FALSE,dropped=null',
    'zero=0,octal=007,minus=-05,plus=+3,float=1.5,huge=99999999999999999999,yes=yes,empty=',
    'list[0].x=9,list[3]=four,grid[1][1]=z,map.c={p,2,true},after={},none=',
    String.raw`dotted\.key=a\,b,equals=a=b,slash=a\\b,brace=a{b},text=é😀: #x`,
    '__proto__.constructor=1,trailing=1,',
  ];
  const setString = ['s=1,t={true,null}'];
  for (const { origin, text } of files) writeFileSync(join(cwd, origin), text);
  writeFileSync(join(cwd, 'ours.yaml'), valuesText({ files, set, setString }, quiet) ?? '');

  const seen = async (...flags: string[]) =>
    (await execa(HELM[4], ['template', './chart.tgz', ...flags], { cwd, env: { HOME: cwd } })).stdout;
  const flags = [
    ...files.map((it) => `--values=${it.origin}`),
    ...set.map((it) => `--set=${it}`),
    `--set-string=${setString[0]}`,
  ];
  const theirs = await seen(...flags);
  expect(theirs).toContain('"dotted.key":"a,b"');
  expect(await seen('--values=ours.yaml')).toBe(theirs);
});

test.each(['a', 'a=1,hunter2', 'a[x]=1', 'a[-1]=1', 'a[70000]=1', 'a[0]b=1', 'a={1,2', '=1', `${'a.'.repeat(40)}a=1`])(
  '--set %s is refused, and no value is quoted',
  (flag) => expect(() => withSet({}, flag)).toThrow(/^--set(?!.*hunter2)/),
);

test('one file stays as it was written, and one that is no map is named', () => {
  const given = (text: string) => valuesText({ files: [{ origin: 'v.yaml', text }], set: [], setString: [] }, quiet);
  expect(given('# why\nport: 0755\n')).toBe('# why\nport: 0755\n');
  for (const text of ['- a', 'a: [']) expect(() => given(text)).toThrow('v.yaml is not a YAML map');
});

test('a long number comes with a warning', () => {
  const warnings: string[] = [];
  valuesText({ files: [], set: ['a.b=1000000'], setString: [] }, (it) => warnings.push(it));
  expect(warnings).toEqual([expect.stringContaining('--set-string')]);
});
