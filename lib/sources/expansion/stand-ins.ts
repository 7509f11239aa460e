/** Values that git does not hold, or holds encrypted, and values that a chart makes up. */
import { at, isObject, objectAt } from '../../base/json';
import { isCiphertext, isKind, originOf, withOrigin, type Manifest } from '../../kube/object/manifest';
import { INVENTED } from '../../operator/checks/invented';

/** It fits in a name, a host and a label. */
export const STAND_IN = 'opsynth-stand-in';

/** Variables that differ get stand-ins that differ, since they may be keys of one mapping. */
export function standInFor(name: string): string {
  return `${STAND_IN}-${name.toLowerCase().replace(/[^a-z0-9]+/g, '-')}`.slice(0, 50).replace(/-$/, '');
}

/** The keys of a ConfigMap or a Secret. An encrypted one has no value. */
export function dataOf(object: Manifest): Map<string, string | undefined> {
  const entries = (field: string, encoding: BufferEncoding): [string, string | undefined][] =>
    Object.entries(objectAt(object, field) ?? {}).map(([key, value]) => {
      const text = Buffer.from(String(value ?? ''), encoding).toString();
      // kustomize encodes an encrypted file like any other.
      return [key, isCiphertext(value) || text.includes('ENC[AES256_GCM,') ? undefined : text];
    });
  return new Map([...entries('data', isKind(object, 'Secret') ? 'base64' : 'utf8'), ...entries('stringData', 'utf8')]);
}

export function mapStrings(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapStrings(item, change)]));
}

/** With a stand-in that the API server takes in place of each mark of a made-up value. */
export function withStandIns(object: Manifest): Manifest {
  if (isKind(object, 'CustomResourceDefinition')) return object;
  const result = mapStrings(object, (text) => text.replaceAll(INVENTED, STAND_IN)) as Manifest;
  const encoded = objectAt(result, isKind(object, 'Secret') ? 'data' : 'binaryData') ?? {};
  for (const key of Object.keys(encoded).filter((one) => at(encoded, one) === STAND_IN)) {
    encoded[key] = Buffer.from(STAND_IN).toString('base64');
  }
  return withOrigin(result, originOf(object));
}
