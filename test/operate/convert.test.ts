import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { CONFIG_MAPS, SECRETS } from '../../src/api/built-in.ts';
import { parseLikeGo } from '../../src/manifest/go-yaml.ts';
import { helmSecret } from '../../src/operate/convert/helm-record.ts';
import { recordIn } from '../../src/operate/convert/tiller-records.ts';
import { ROOT } from '../lab/tools.ts';

/** What a real Tiller 2.17 stored, under both of its drivers. */
const RECORDS = readFileSync(join(ROOT, 'test/fixtures/tiller/records.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

test.each(RECORDS)("Tiller's $kind $metadata.name ($metadata.labels.STATUS) becomes Helm's record", async (stored) => {
  const { NAME, VERSION, STATUS } = stored.metadata.labels;
  const { release } = recordIn(stored.kind === 'Secret' ? SECRETS : CONFIG_MAPS, stored);
  const owner = { kind: 'HelmRelease', namespace: release.namespace, name: 'app' };
  const placing = { owner, inputs: undefined, isLatest: true, firstDeployedAt: 0 };
  const secret: any = await helmSecret(release, placing, async (text) => parseLikeGo(text)?.value);
  const status = STATUS.toLowerCase();
  expect(secret.metadata).toMatchObject({
    name: `sh.helm.release.v1.${NAME}.v${VERSION}`,
    labels: { name: NAME, version: VERSION, status },
  });
  expect(JSON.parse(gunzipSync(Buffer.from(atob(secret.data.release), 'base64')).toString())).toMatchObject({
    version: Number(VERSION),
    manifest: expect.stringContaining('kind: '),
    info: { status, last_deployed: expect.stringMatching(/^20\d\d-/) },
    chart: { metadata: { apiVersion: 'v1', name: release.chart.metadata.name }, values: expect.any(Object) },
  });
});

test('a damaged record is named', () => {
  expect(() => recordIn(CONFIG_MAPS, { ...RECORDS[0], data: { release: 'AAAA' } })).toThrow(
    "Tiller's record st.v1 is damaged",
  );
});
