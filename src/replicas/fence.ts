import { randomUUID } from 'node:crypto';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { SECRETS, SELF_SUBJECT_REVIEWS, SERVICE_ACCOUNTS } from '../api/built-in.ts';
import { fenceSecretName } from '../api/installation.ts';
import { selfMay } from '../kube/access-review.ts';
import { type KubeClient, pathOf } from '../kube/client.ts';
import type { Credentials } from '../kube/credentials.ts';
import { hasCode, ignoring } from '../kube/errors.ts';
import type { Entry } from './members.ts';

/** An API server remembers a token's success for 10 s, and learns of the Secret's deletion through a watch. */
export const TOKEN_DIES_WITHIN_MS = 12_000;
const TOKEN_SECONDS = 3600;

interface Account {
  namespace: string;
  name: string;
}

/**
 * A process can be frozen at any instant and wake after its Lease has gone, so time alone cannot stop it. All that a
 * replica and its Helm processes send therefore carries a token that is bound to a Secret, which others can delete.
 */
export class Fence {
  readonly #kube: KubeClient;
  readonly #account: Account;
  readonly #tokenFile: string;
  readonly #broken = new AbortController();
  #secret: { name: string; uid: string | undefined } | undefined;
  #token: { text: string; renewAt: number } | undefined;
  #renewing: Promise<string> | undefined;

  /** `kube` has the account's own, unbound token. */
  constructor(kube: KubeClient, account: Account, tokenDirectory: string) {
    this.#kube = kube;
    this.#account = account;
    // A Helm process that outlived our predecessor still reads its file, and must not find our token there.
    this.#tokenFile = join(tokenDirectory, randomUUID());
  }

  /** Undefined for a person who runs the reconciler by hand, since only a ServiceAccount's token can be bound. */
  static async open(kube: KubeClient, namespace: string, tokenDirectory: string, signal: AbortSignal) {
    type Review = { status: { userInfo: { username: string } } };
    const { status } = await kube.create<Review>(SELF_SUBJECT_REVIEWS, { metadata: { name: '' } }, signal);
    const [, name] = status.userInfo.username.split(`system:serviceaccount:${namespace}:`);
    if (name === undefined) return undefined;
    const needs = [
      { verb: 'create', resource: 'serviceaccounts', subresource: 'token', name },
      { verb: 'create', resource: 'secrets' },
      { verb: 'delete', resource: 'secrets', name: fenceSecretName(0) },
    ];
    const answers = await Promise.all(needs.map((need) => selfMay(kube, { ...need, group: '', namespace }, signal)));
    if (answers.includes(false))
      throw new Error(`the ServiceAccount ${name} lacks the Role helm-tenancy-releases of ${namespace}`);
    return new Fence(kube, { namespace, name }, tokenDirectory);
  }

  /** Of our Secret, once it exists. */
  get uid(): string | undefined {
    return this.#secret?.uid;
  }

  /** Aborts if our Secret turns out to be gone. */
  get broken(): AbortSignal {
    return this.#broken.signal;
  }

  /** Makes the Secret of a seat that the list of members has given us. */
  async raise(seat: number, signal: AbortSignal): Promise<void> {
    await this.revoke({ seat }, signal);
    await rm(dirname(this.#tokenFile), { recursive: true, force: true });
    const metadata = { namespace: this.#account.namespace, name: fenceSecretName(seat) };
    const { uid } = (await this.#kube.create(SECRETS, { metadata }, signal)).metadata;
    this.#secret = { name: metadata.name, uid };
  }

  /** The uid keeps a late call from hitting the seat's next replica. */
  async revoke({ seat, uid }: NonNullable<Entry['fence']>, signal: AbortSignal): Promise<void> {
    const address = { namespace: this.#account.namespace, name: fenceSecretName(seat), uid };
    await this.#kube.delete(SECRETS, address, signal).catch(ignoring(404, 409));
  }

  /** The same cluster, reached with the bound token alone. Helm reads the file again each minute. */
  credentials(unbound: Credentials): Credentials {
    const access: Credentials['access'] = async (refused) => {
      const { tls } = await unbound.access();
      const authorization = `Bearer ${await this.#currentToken(refused)}`;
      return { tls: { ...tls, cert: undefined, key: undefined }, authorization };
    };
    return { ...unbound, impersonation: undefined, tokenFile: this.#tokenFile, access };
  }

  async #currentToken(refused = false): Promise<string> {
    if (!refused && this.#token !== undefined && Date.now() < this.#token.renewAt) return this.#token.text;
    this.#renewing ??= this.#renewToken().finally(() => {
      this.#renewing = undefined;
    });
    return this.#renewing;
  }

  async #renewToken(): Promise<string> {
    const boundObjectRef = { apiVersion: 'v1', kind: 'Secret', ...this.#secret };
    const { spec, status } = await this.#kube
      .call<{ spec: { expirationSeconds: number }; status: { token: string } }>({
        method: 'POST',
        path: `${pathOf(SERVICE_ACCOUNTS, this.#account)}/token`,
        body: { spec: { boundObjectRef, expirationSeconds: TOKEN_SECONDS } },
        signal: AbortSignal.timeout(10_000),
      })
      .catch((error: unknown) => {
        if (hasCode(error, 404, 409))
          this.#broken.abort(new Error(`the Secret ${boundObjectRef.name}, which our token is bound to, was deleted`));
        throw error;
      });
    await mkdir(dirname(this.#tokenFile), { recursive: true, mode: 0o700 });
    await writeFile(`${this.#tokenFile}.new`, status.token, { mode: 0o600 });
    await rename(`${this.#tokenFile}.new`, this.#tokenFile);
    this.#token = { text: status.token, renewAt: Date.now() + (spec.expirationSeconds * 1000) / 2 };
    return status.token;
  }
}
