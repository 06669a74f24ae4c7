import { createPrivateKey, X509Certificate } from 'node:crypto';
import { DAY_MS, issueAuthority, issueLeaf, type KeyPair } from './issue.ts';

/** The certificate Secret's data, decoded. `ca.crt` is the trusted bundle; `ca.key` belongs to its first entry. */
export type CertificateData = Record<'tls.crt' | 'tls.key' | 'ca.crt' | 'ca.key', string>;

const RENEW_LEAF_BEFORE_MS = 90 * DAY_MS;

function certificateOf({ cert, key }: KeyPair): X509Certificate | undefined {
  try {
    const certificate = new X509Certificate(cert);
    return certificate.checkPrivateKey(createPrivateKey(key)) ? certificate : undefined;
  } catch {
    return undefined;
  }
}

/** What the Secret should hold. It is `data` itself when nothing needs to change. */
export async function renewed(data: CertificateData, dnsName: string, now: number): Promise<CertificateData> {
  const validFor = (certificate: X509Certificate, ms: number): boolean => certificate.validToDate.getTime() > now + ms;

  let authority = { cert: data['ca.crt'], key: data['ca.key'] };
  const ca = certificateOf(authority);
  if (ca === undefined || !validFor(ca, 0)) {
    authority = await issueAuthority(now);
  } else {
    const leaf = certificateOf({ cert: data['tls.crt'], key: data['tls.key'] });
    if (leaf?.verify(ca.publicKey) && leaf.checkHost(dnsName) && validFor(leaf, RENEW_LEAF_BEFORE_MS)) return data;
  }
  const leaf = await issueLeaf(authority, dnsName, now);
  return { 'tls.crt': leaf.cert, 'tls.key': leaf.key, 'ca.crt': authority.cert, 'ca.key': authority.key };
}
