/** cert-manager writes one CA into all the webhooks of a configuration, so the Services that it calls need the same CA. */
import { OpsynthError } from '../../../base/errors';
import { clone, ensureObject, objectAt, unique } from '../../../base/json';
import { listed } from '../../../base/words';
import { about } from '../../../kube/object/about';
import { annotationOf, nameOf, type Manifest } from '../../../kube/object/manifest';
import { fitName } from '../../../kube/object/names';
import { INJECT_FROM, servedAmong } from '../../../kube/references/certificates';
import { isSelfSigned, issuerOf } from '../../../kube/references/issuers';
import { Targets } from '../../../kube/references/references';

/** Gives self-signed Certificates that share a caller one issuer. Returns them as they were. */
export function shareAuthorities(objects: Set<Manifest>, name: string): Manifest[] {
  const targets = new Targets([...objects]);
  return groupsAmong([...objects]).flatMap(({ caller, certificates }, index) => {
    const selfSigned = certificates.filter((one) => isSelfSigned(issuerOf(one, targets)));
    if (selfSigned.length === 0) return [];
    const signed = certificates.find((one) => !selfSigned.includes(one));
    const { namespace } = selfSigned[0]!.metadata;
    const issuerRef = objectAt(signed, 'spec', 'issuerRef') ?? {
      name: fitName(`${name}-webhook-ca${index === 0 ? '' : `-${index + 1}`}`),
    };
    if (issuerRef.kind !== 'ClusterIssuer' && certificates.some(({ metadata }) => metadata.namespace !== namespace)) {
      throw new OpsynthError(
        about(caller),
        `cert-manager gives all its webhooks one CA, and no Issuer can sign for several namespaces (${listed(certificates.map(nameOf))})`,
        'give the Certificates one ClusterIssuer in the source, or each Service a webhook configuration of its own',
      );
    }
    const authority = signed ? [] : newAuthority(String(issuerRef.name), namespace);
    for (const made of authority) objects.add(made);
    const before = selfSigned.map(clone);
    for (const certificate of selfSigned) ensureObject(certificate, 'spec').issuerRef = clone(issuerRef);
    return before;
  });
}

interface Group {
  readonly caller: Manifest;
  readonly certificates: readonly Manifest[];
}

/** The Certificates that are joined by callers, directly or through one another. */
function groupsAmong(objects: readonly Manifest[]): Group[] {
  const served = servedAmong(objects);
  let groups: Group[] = [];
  for (const caller of objects.filter((object) => annotationOf(object, INJECT_FROM))) {
    const own = unique(
      served.flatMap(({ callers, certificate }) => (certificate && callers.includes(caller) ? certificate : [])),
    );
    if (own.length < 2) continue;
    const joined = groups.filter(({ certificates }) => certificates.some((one) => own.includes(one)));
    const certificates = unique([...joined.flatMap((group) => group.certificates), ...own]);
    groups = [...groups.filter((group) => !joined.includes(group)), { caller, certificates }];
  }
  return groups;
}

/** A self-signed CA that lasts ten years, and an Issuer of that name which signs with it. */
export function newAuthority(name: string, namespace: string | undefined): Manifest[] {
  const root = fitName(`${name}-selfsigned-issuer`);
  const made = (kind: string, objectName: string, spec: object): Manifest => ({
    apiVersion: 'cert-manager.io/v1',
    kind,
    metadata: { name: objectName, namespace },
    spec,
  });
  return [
    made('Issuer', root, { selfSigned: {} }),
    made('Certificate', name, {
      isCA: true,
      commonName: name,
      secretName: name,
      duration: '87600h0m0s',
      // cert-manager does not reissue a CA's certificates when it renews the CA. With the same key, they stay valid.
      privateKey: { rotationPolicy: 'Never' },
      issuerRef: { name: root },
    }),
    made('Issuer', name, { ca: { secretName: name } }),
  ];
}
