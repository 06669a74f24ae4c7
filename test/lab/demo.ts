import assert from 'node:assert/strict';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Cluster } from './cluster.ts';
import { labDown, labUp, loopbackPolicy, policyObject } from './lab.ts';
import { clusterTool, HELM, ROOT } from './tools.ts';

process.chdir(ROOT);
// A folder of its own, so that it leaves a lab from `make up` alone.
const directory = await mkdtemp(join(tmpdir(), 'helm-tenancy-demo-'));
let cluster = new Cluster(directory);
for (const signal of ['SIGINT', 'SIGTERM'])
  process.once(signal, () => void labDown(cluster).finally(() => process.exit(130)));

async function show(command: string, expected: RegExp, { fails = false } = {}): Promise<void> {
  const [program, ...args] = command.split(' ');
  const { stdout, stderr, failed } = await cluster.run(program === 'helm' ? HELM[4] : clusterTool('kubectl'), args);
  const output = [stdout, stderr].filter(Boolean).join('\n');
  console.log(`$ ${command}\n${output}\n`);
  assert.equal(failed, fails);
  assert.match(output, expected);
}

try {
  console.log('Starting etcd, the API server and helm-tenancy on loopback...\n');
  const lab = await labUp(directory, { policy: false });
  cluster = lab.cluster;
  for (const team of ['team-a', 'team-b']) {
    await cluster.kubectl(['create', 'namespace', team]);
    await cluster.kubectl(['create', 'rolebinding', team, '--clusterrole=edit', `--user=${team}`, '-n', team]);
  }

  console.log('# 1. With no policy applied, two pipelines pick the release name app. The second is refused.\n');
  await show('kubectl get tenancypolicies', /No resources found/);
  await show('helm upgrade --install app examples/ledger', /STATUS: deployed/);
  await show('helm upgrade --install app examples/wiki', /\[ChartChanged\]/, { fails: true });
  await show('kubectl get persistentvolumeclaims', /app-ledger +Pending/);

  // What follows downloads a chart from loopback, which only a policy can allow.
  await cluster.kubectl(['apply', '--filename=-'], policyObject(loopbackPolicy(lab.charts)));
  await cluster.kubectl(['wait', '--for=condition=Ready', 'tenancypolicy/default']);
  console.log('# 2. team-a applies a HelmRelease. It gets the name team-a-mydb, and Helm installs it.\n');
  await show('kubectl --as team-a apply -f examples/team-a-mydb.yaml', /created/);
  await show(
    'kubectl --as team-a -n team-a wait --for condition=Ready helmrelease/mydb --timeout 90s',
    /condition met/,
  );
  await show('kubectl --as team-a -n team-a get helmreleases,statefulsets', /statefulset.apps\/team-a-mydb/);
  await show('helm list -n team-a', /team-a-mydb.*deployed/);

  console.log('# 3. team-b asks for that name, and is refused.\n');
  await show('kubectl --as team-b apply -f examples/team-b-same-name.yaml', /held by HelmRelease team-a\/mydb/, {
    fails: true,
  });

  console.log('# 4. A stray helm uninstall of that release removes nothing.\n');
  await show('helm --kube-as-user team-a -n team-a uninstall team-a-mydb', /\[ReleaseOwned\]/, { fails: true });
  await show('helm list -n team-a', /team-a-mydb.*deployed/);

  console.log('# 5. team-a deletes its HelmRelease, which uninstalls the release.\n');
  await show('kubectl --as team-a delete -f examples/team-a-mydb.yaml', /deleted/);
  await show('kubectl --as team-a -n team-a get statefulsets,secrets', /No resources found/);

  console.log('# 6. Now team-b gets the name.\n');
  await show('kubectl --as team-b apply -f examples/team-b-same-name.yaml', /created/);
  await show(
    'kubectl --as team-b -n team-b wait --for condition=Ready helmrelease/mydb --timeout 90s',
    /condition met/,
  );
  await show('kubectl get releaseclaims', /team-a-mydb .*HelmRelease\/team-b\/mydb/);
} finally {
  await labDown(cluster);
}
console.log('The lab is stopped. `make up` starts one that stays.');
