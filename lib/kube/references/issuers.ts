/** cert-manager's chains: a Certificate has an issuer, which may sign with the Secret of another Certificate. */
import { objectAt, stringAt } from '../../base/json';
import { groupOf, isCrd, isKind, type Manifest } from '../object/manifest';
import { referencesOf, Targets } from './references';

/** Undefined for an issuer that is not among the objects. */
export function issuerOf(certificate: Manifest, targets: Targets): Manifest | undefined {
  const {
    kind = 'Issuer',
    group = 'cert-manager.io',
    name = '',
  } = (objectAt(certificate, 'spec', 'issuerRef') ?? {}) as Record<string, string>;
  return targets.of({ kind, group, name, namespace: certificate.metadata.namespace });
}

export function isSelfSigned(issuer: Manifest | undefined): boolean {
  return objectAt(issuer, 'spec', 'selfSigned') !== undefined;
}

/** The issuers and CA Certificates that served only the Certificates which are `gone`, and that nothing else names. */
export function idleChainOf(gone: readonly Manifest[], remaining: readonly Manifest[]): Set<Manifest> {
  const idle = new Set<Manifest>();
  if (gone.length === 0) return idle;
  const targets = new Targets(remaining);
  const users = remaining.filter((one) => !isCrd(one)).map((user) => ({ user, references: referencesOf(user) }));
  const signersOf = (object: Manifest): Manifest[] => {
    if (isKind(object, 'Certificate')) {
      return [issuerOf(object, targets) ?? []].flat().filter((one) => groupOf(one) === 'cert-manager.io');
    }
    const secret = stringAt(object, 'spec', 'ca', 'secretName');
    return remaining.filter(
      (one) => secret && isKind(one, 'Certificate') && stringAt(one, 'spec', 'secretName') === secret,
    );
  };
  const isUsed = (object: Manifest): boolean => {
    const secret = stringAt(object, 'spec', 'secretName');
    return users.some(
      ({ user, references }) =>
        user !== object &&
        !idle.has(user) &&
        references.some((one) => targets.of(one) === object || (one.kind === 'Secret' && one.name === secret)),
    );
  };
  const queue = gone.flatMap(signersOf);
  for (const object of queue) {
    if (idle.has(object) || isUsed(object)) continue;
    idle.add(object);
    queue.push(...signersOf(object));
  }
  return idle;
}
