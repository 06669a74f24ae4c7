import { SECRETS } from '../../api/built-in.ts';
import { ReleaseFailure } from '../../api/failure.ts';
import type { ObjectMeta } from '../../api/object.ts';
import { Interrupted } from '../../async/interrupted.ts';
import { refusedWrite } from '../../deployer/refusal.ts';
import { hasCode, ignoring } from '../../kube/errors.ts';
import type { Secret } from '../../kube/secret-data.ts';
import { decodeRecord, type HelmRecord, manifestIn, recordName, recordSecret } from '../../manifest/helm-record.ts';
import type { Manifest } from '../../manifest/hooks.ts';
import { refOf } from '../../manifest/refs.ts';
import type { Revision, Stored } from '../../plan/revision.ts';
import { MIB } from '../../sandbox/limits.ts';
import type { EngineContext } from '../engine.ts';
import { EngineError } from '../engine-error.ts';
import { numberOf, storedIn } from './record.ts';
import type { RecordLists } from './record-lists.ts';
import { yamlReader } from './yaml-reader.ts';

/** A Secret holds 1 MiB. The rest is room for the hooks' runs and the progress, which are written later. */
const MAX_NEW_RECORD_BYTES = MIB - 16 * 1024;

interface Opened {
  metadata: ObjectMeta;
  record: HelmRecord;
  /** Set once it has been parsed. */
  manifest?: Manifest;
}

/** Helm's storage of one release: a Secret for each revision in the release's namespace, reached as its deployer. */
export class HelmRecords {
  readonly #context: EngineContext;
  readonly #lists: RecordLists;
  /** What this pass has read or written, by revision. Each write names the version that it replaces. */
  readonly #opened = new Map<number, Opened>();
  #listed: ObjectMeta[] = [];

  constructor(context: EngineContext, lists: RecordLists) {
    this.#context = context;
    this.#lists = lists;
  }

  /** As last listed, newest first. */
  get listed(): ObjectMeta[] {
    return this.#listed;
  }

  async list(): Promise<ObjectMeta[]> {
    const { request, deployer } = this.#context;
    this.#listed = await this.#lists.of(request.owner.release.name, deployer);
    for (const [number, { metadata }] of this.#opened) {
      if (!this.#listed.some((it) => it.resourceVersion === metadata.resourceVersion)) this.#opened.delete(number);
    }
    return this.#listed;
  }

  async read(number: number): Promise<HelmRecord> {
    return (await this.#open(number)).record;
  }

  async content(revision: Revision): Promise<Stored> {
    const { deployer, helm } = this.#context;
    const opened = await this.#open(revision.number);
    opened.manifest ??= await deployer.locateStored(await manifestIn(opened.record, yamlReader(helm, deployer.signal)));
    return storedIn(opened.record, revision, opened.manifest);
  }

  /** Stores a new revision, or one in place of the failed one of its number. */
  async create(record: HelmRecord, labels: Record<string, string>, manifest: Manifest): Promise<void> {
    const secret = recordSecret(record, { ...labels, createdAt: this.#unixTime });
    if (Buffer.byteLength(secret.data?.['release'] ?? '', 'base64') > MAX_NEW_RECORD_BYTES) {
      const message =
        "the release's record would be over the 1 MiB that a Secret holds. Make the chart or its values smaller.";
      throw new ReleaseFailure('LimitExceeded', message);
    }
    const replaced = this.#listed.find((it) => numberOf(it) === record.version);
    await this.#write(secret, replaced, { record, manifest });
  }

  async update(
    number: number,
    change: (record: HelmRecord) => HelmRecord,
    labels: Record<string, string> = {},
  ): Promise<void> {
    const { metadata, record: before, manifest } = await this.#open(number);
    // A tenant can edit the payload, so where it is written is not for the payload to say.
    const record = { ...change(before), ...this.#context.request.owner.release, version: number };
    const secret = recordSecret(record, { ...metadata.labels, ...labels, modifiedAt: this.#unixTime });
    await this.#write(secret, metadata, {
      record,
      manifest: record.manifest === before.manifest ? manifest : undefined,
    });
  }

  /** Oldest first, so that an interruption leaves the revision that says whose release this is. */
  async delete(records: ObjectMeta[]): Promise<void> {
    const { kube, signal } = this.#context.deployer;
    for (const { namespace, name, uid } of records.toReversed())
      await kube.delete(SECRETS, { namespace, name, uid }, signal).catch(ignoring(404));
  }

  get #unixTime(): string {
    return String(Math.floor(this.#context.deployer.kube.clock.now() / 1000));
  }

  async #write(secret: Secret, replaced: ObjectMeta | undefined, opened: Omit<Opened, 'metadata'>): Promise<void> {
    const { kube, signal } = this.#context.deployer;
    const draft = { ...secret, metadata: { ...replaced, ...secret.metadata } };
    const { metadata } = await (replaced
      ? kube.replace(SECRETS, draft, signal)
      : kube.create(SECRETS, draft, signal)
    ).catch((error: unknown) => {
      if (hasCode(error, 404, 409))
        throw new Interrupted(`someone else has changed Helm's record ${secret.metadata.name}`);
      return refusedWrite(refOf(secret))(error);
    });
    const { version } = opened.record;
    this.#opened.set(version, { ...opened, metadata });
    this.#listed = [metadata, ...this.#listed.filter((it) => numberOf(it) !== version)].sort(
      (a, b) => numberOf(b) - numberOf(a),
    );
  }

  async #open(number: number): Promise<Opened> {
    const known = this.#opened.get(number);
    if (known !== undefined) return known;
    const { request, deployer, sandbox } = this.#context;
    const name = recordName(request.owner.release, number);
    const secret = await deployer.get<Secret>(SECRETS, { namespace: deployer.namespace, name });
    if (secret === undefined) throw new EngineError(`Helm's record ${name} is missing`);
    const record = sandbox.within("reading Helm's record", () => decodeRecord(secret, sandbox.budget.outputBytes));
    if (record === undefined)
      throw new EngineError(`Helm's record ${name} is damaged. Restore that Secret from a backup, or delete it`);
    const opened = { metadata: secret.metadata, record };
    this.#opened.set(number, opened);
    return opened;
  }
}
