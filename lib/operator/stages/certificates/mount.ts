import { canonicalJson, ensureList, objectsAt, stringAt, type JsonObject } from '../../../base/json';
import { CERTIFICATE_MOUNTS } from '../../../kube/certificates';
import type { Manifest } from '../../../kube/manifest';
import { containersOf, podSpecOf } from '../../../kube/pods';

/** The Secret that a pod reads a serving certificate from, going by the names. */
export function mountedSecretOf(workload: Manifest): { secret: string; mountPath?: string } | undefined {
  const volume = objectsAt(podSpecOf(workload), 'volumes').find(
    ({ name, secret }) => stringAt(secret, 'secretName') && /cert|tls|webhook/.test(canonicalJson([name, secret])),
  );
  const mount = containersOf(workload)
    .flatMap((container) => objectsAt(container, 'volumeMounts'))
    .find(({ name }) => name === volume?.name);
  return volume && { secret: stringAt(volume, 'secret', 'secretName')!, mountPath: stringAt(mount, 'mountPath') };
}

/** Mounts the Secret as OLM does, in place of whatever was at those paths. */
export function mountCertificate(workload: Manifest, secretName: string): void {
  const spec = podSpecOf(workload)!;
  const containers = objectsAt(spec, 'containers');
  const atOurPaths = containers
    .flatMap((container) => objectsAt(container, 'volumeMounts'))
    .filter((mount) => CERTIFICATE_MOUNTS.some(({ mountPath }) => mountPath === mount.mountPath));
  const replaced = new Set<unknown>([...CERTIFICATE_MOUNTS, ...atOurPaths].map(({ name }) => name));
  const without = (holder: JsonObject, key: string): unknown[] =>
    (holder[key] = objectsAt(holder, key).filter(({ name }) => !replaced.has(name)));
  for (const container of containers) {
    without(container, 'volumeMounts').push(...CERTIFICATE_MOUNTS.map(({ name, mountPath }) => ({ name, mountPath })));
  }
  // An init container may still use a volume that the others no longer do.
  const stillUsed = objectsAt(spec, 'initContainers')
    .flatMap((container) => objectsAt(container, 'volumeMounts'))
    .map(({ name }) => name);
  for (const name of stillUsed) if (!CERTIFICATE_MOUNTS.some((mount) => mount.name === name)) replaced.delete(name);
  without(spec, 'volumes');
  for (const { name, files } of CERTIFICATE_MOUNTS) {
    const items = [
      { key: 'tls.crt', path: `${files}.crt` },
      { key: 'tls.key', path: `${files}.key` },
    ];
    ensureList(spec, 'volumes').push({ name, secret: { secretName, items } });
  }
}
