import type { Owner } from '../../manifest/ownership.ts';
import { markLabels, type OwnerMark } from '../../naming/owner-mark.ts';
import type { Deployment, Release } from '../../tiller/messages.ts';
import { asRefusal, EngineError } from '../engine-error.ts';
import { INPUTS_KEY } from '../notes.ts';
import { inertChart, isInert, type Purpose, verbatimChart } from './inert-revision.ts';
import { deployedIn, isPending, isStuck } from './revision.ts';
import type { TillerSession } from './session.ts';

type History = [Release, ...Release[]];

/** Tiller's records of one release. Tiller has no call that edits one, so each change here is a further revision. */
export class TillerStorage {
  readonly #session: TillerSession;
  readonly #release: Owner['release'];
  readonly #mark: OwnerMark;

  constructor(session: TillerSession, { release, mark }: Owner) {
    this.#mark = mark;
    this.#session = session;
    this.#release = release;
  }

  /** Only an install names a namespace. Every other change lands wherever the release is, so each starts here. */
  async locate(): Promise<History | undefined> {
    const { name, namespace } = this.#release;
    const [latest, ...older] = await this.#session.history();
    if (latest === undefined) return undefined;
    if (latest.namespace !== namespace) throw new EngineError(`release ${name} is in another namespace`);
    // `helm install --replace` moves a name, history and all.
    if ((deployedIn([latest, ...older]) ?? latest).namespace !== namespace)
      throw new EngineError(`release ${name} is still deployed in another namespace`);
    return [latest, ...older];
  }

  async existing(): Promise<History> {
    const history = await this.locate();
    if (history === undefined) throw new EngineError(`release ${this.#release.name} does not exist`);
    return history;
  }

  async read(version: number): Promise<Release> {
    const { name, namespace } = this.#release;
    const release = await this.#session.read('GetReleaseContent', { name, version });
    if (release.namespace !== namespace)
      throw new EngineError(`revision ${version} of ${name} is in another namespace`);
    return release;
  }

  /** Tiller upgrades only from a deployed revision, but an install can take up from a failed one. */
  addRevision(history: Release[], request: Deployment, busySeconds?: number): Promise<void> {
    const install = { ...request, namespace: this.#release.namespace, reuseName: history.length > 0 };
    return deployedIn(history)
      ? this.#session.change('UpdateRelease', { ...request, resetValues: true, cleanupOnFail: true }, busySeconds)
      : this.#session.change('InstallRelease', install, busySeconds);
  }

  /** Adds a failed revision with these manifests, from which the next change then starts. */
  async addInert(purpose: Purpose, manifests: string[]): Promise<void> {
    const history = await this.existing();
    const chart = inertChart(history[0], this.#mark, purpose, manifests);
    const request = { name: this.#release.name, chart, values: history[0].config ?? { raw: '' }, disableHooks: true };
    // It fails by design, so only the record shows whether it worked.
    const refusal = await this.addRevision(history, request).catch(asRefusal);
    const [latest] = await this.existing();
    if (!isInert(latest, purpose)) throw refusal ?? new EngineError('Tiller did not record a new revision');
  }

  /** Makes the next rollback, or the next install over a failed one, start from this manifest. */
  async bridge(manifest: string): Promise<void> {
    const [latest] = await this.existing();
    // A rollback that cannot read the newest revision supersedes it, and changes nothing else.
    if (isPending(latest)) await this.#supersede(latest.version);
    await this.addInert('bridge', [manifest]);
  }

  /** Makes the next upgrade start from this manifest, in place of that of `version`. */
  async rewrite(version: number, manifest: string): Promise<void> {
    const history = await this.existing();
    const deployed = deployedIn(history);
    const { chart, config } = await this.read(version);
    if (isPending(history[0]) || deployed?.version === version) await this.#supersede(version);
    await this.addInert('bridge', [manifest]);
    // Only a rollback reads a failed revision on top of the deployed one, and it now starts from the bridge.
    if (deployed !== undefined && deployed.version !== version) return;
    const { [INPUTS_KEY]: _, ...annotations } = { ...chart.metadata.annotations, ...markLabels(this.#mark) } as Record<
      string,
      string
    >;
    const replacement = verbatimChart({ ...chart.metadata, annotations }, [manifest]);
    await this.#deployUnchanged({ name: this.#release.name, chart: replacement, values: config ?? { raw: '' } });
  }

  /** Drops the history and leaves every object alone. */
  async forget(): Promise<void> {
    const [latest] = (await this.locate()) ?? [];
    if (latest === undefined) return;
    if (isStuck(latest)) throw new EngineError(`Tiller cannot drop ${this.#release.name} without deleting its objects`);
    if (latest.info.status.code !== 'DELETED' && !isInert(latest, 'tombstone')) await this.addInert('tombstone', []);
    await this.purge();
  }

  /** Drops the history, and deletes every object that the newest manifest names. It runs no hook. */
  purge(): Promise<void> {
    return this.#session.change('UninstallRelease', { name: this.#release.name, purge: true, disableHooks: true });
  }

  async #supersede(version: number): Promise<void> {
    await this.#session
      .change('RollbackRelease', { name: this.#release.name, version, disableHooks: true })
      .catch(asRefusal);
  }

  /** Deploys the manifest of the bridge before it. There is no difference, so Tiller writes nothing but the record. */
  async #deployUnchanged(request: Deployment): Promise<void> {
    const history = await this.existing();
    const refusal = await this.addRevision(history, { ...request, disableHooks: true }).catch(asRefusal);
    if (refusal === undefined) return;
    const [{ version }] = await this.existing();
    if (version === history[0].version || deployedIn(history) === undefined) throw refusal;
    // An upgrade starts from the deployed revision, which Tiller cannot read. A rollback starts from the newest.
    await this.#session.change('RollbackRelease', { name: request.name, version, disableHooks: true });
  }
}
