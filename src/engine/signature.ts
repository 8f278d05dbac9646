/** One signed GET serves every range of an object, so all the tasks that read the object share it. */
import type { Failure } from '../store/failures.js';
import type { SignedRequest, Signer } from '../store/range.js';

/** Well within both a signature's life and the margin by which credentials are refreshed. */
const MAX_AGE_MS = 60_000;

export interface Signature {
  request: SignedRequest;
  signedAt: number;
  /** The object's version, if it was known by then. */
  versionId?: string;
}

/** Once an answer has named the object's version, further requests should ask for that version. */
export const isUsable = (signature: Signature, versionId: string | undefined): boolean =>
  Date.now() - signature.signedAt < MAX_AGE_MS && (versionId === undefined || versionId === signature.versionId);

const latest = new WeakMap<Signer, Signature>();

/** The signer's last signature, if it is still good. */
export function signatureAtHand(sign: Signer, versionId: string | undefined): Signature | undefined {
  const signature = latest.get(sign);
  return signature && isUsable(signature, versionId) ? signature : undefined;
}

/** Signs anew only if the last signature has been refused or is out of date. */
export async function signatureFrom(sign: Signer, versionId?: string, refusal?: Failure): Promise<Signature> {
  if (refusal) latest.delete(sign);
  const signature = signatureAtHand(sign, versionId) ?? {
    signedAt: Date.now(),
    versionId,
    request: await sign(refusal),
  };
  latest.set(sign, signature);
  return signature;
}
