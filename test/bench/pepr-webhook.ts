// node pepr-webhook.ts PORT INSTALL_FOLDER. Defaults the name and the finalizer as we do, and allows everything.
import { createRequire } from 'node:module';

const [port, folder] = process.argv.slice(2);
const { Capability, PeprModule, a } = createRequire(`${folder}/`)('pepr');

const capability = new Capability({ name: 'names', description: 'Defaults release names.' });
const kind = { group: 'helm.bitnami.com', version: 'v1', kind: 'HelmRelease', plural: 'helmreleases' };
capability
  .When(a.GenericKind, kind)
  .IsCreatedOrUpdated()
  .Mutate(({ Raw }: any) => {
    Raw.spec.releaseName ??= `${Raw.metadata.namespace}-${Raw.metadata.name}`;
    Raw.metadata.finalizers ??= ['helm.bitnami.com/helmrelease'];
  })
  .Validate((request: any) => request.Approve());

const settings = { description: '', pepr: { uuid: 'bench', onError: 'reject', alwaysIgnore: { namespaces: [] } } };
new PeprModule(settings, [capability], { deferStart: true }).start({ host: '127.0.0.1', port: Number(port) });
