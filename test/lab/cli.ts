import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { Cluster } from './cluster.ts';
import { labDown, labUp } from './lab.ts';
import { tillerHost } from './tiller/process.ts';
import { PROGRAM, ROOT } from './tools.ts';

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: {
    directory: { type: 'string', default: join(ROOT, '.lab') },
    replicas: { type: 'string', default: '2' },
    reconcilers: { type: 'string', default: '1' },
    engine: { type: 'string', default: 'helm' },
    'helm-bin': { type: 'string', default: '' },
    'tiller-bin': { type: 'string', default: '' },
  },
});

async function up(): Promise<void> {
  if (!/^[1-9]$/.test(values.replicas)) throw new Error('REPLICAS must be from 1 to 9');
  if (!['helm', 'tiller', 'none'].includes(values.engine)) throw new Error('ENGINE must be helm, tiller or none');
  if (!/^[1-9]$/.test(values.reconcilers)) throw new Error('RECONCILERS must be from 1 to 9');
  if (values.engine === 'tiller' && values.reconcilers !== '1') throw new Error('Tiller has one reconciler');
  const helmBin = values['helm-bin'];
  const { cluster, charts } = await labUp(values.directory, {
    replicas: Number(values.replicas),
    reconcilers: Number(values.reconcilers),
    helmBin: helmBin.includes('/') ? resolve(helmBin) : helmBin || undefined,
    reconcilerArgs: [`--engine=${values.engine}`],
    tiller: values.engine === 'tiller' ? { bin: values['tiller-bin'] } : undefined,
  });
  console.log(`The lab is up. Its default chart repository, ${charts}, has hello, database and web.\n`);
  const bin = join(values.directory, 'bin');
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(bin, 'helm-tenancy'), `#!/bin/sh\nexec '${process.execPath}' '${PROGRAM}' "$@"\n`, {
    mode: 0o755,
  });
  const path = [resolve(bin), `${ROOT}/.tools/cluster/bin`, `${ROOT}/.tools/helm4/bin`, '$PATH'].join(':');
  console.log(`  export KUBECONFIG=${cluster.kubeconfig} PATH=${path}`);
  if (values.engine !== 'tiller') return;
  console.log(`  export HELM_HOST=${await tillerHost(cluster)}\n`);
  console.log(
    values['tiller-bin']
      ? `Tiller is ${values['tiller-bin']}.`
      : 'Tiller is the test server. TILLER_BIN= runs a real one.',
  );
}

try {
  await (positionals[0] === 'up' ? up() : labDown(new Cluster(values.directory)));
  // The admin client's idle connections would keep this process alive.
  process.exit(0);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
}
