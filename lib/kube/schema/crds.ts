/** Reads a CRD's versions, whether it is written for apiextensions.k8s.io/v1 or v1beta1. */
import { at, compareText, objectAt, objectsAt, stringAt, type JsonObject, type Path } from '../../base/json';
import type { Manifest } from '../object/manifest';

export const PRESERVE = 'x-kubernetes-preserve-unknown-fields';

export interface CrdVersion {
  readonly name: string;
  readonly served: boolean;
  readonly storage: boolean;
  /** Its `openAPIV3Schema`: part of the CRD, not a copy. */
  readonly schema: JsonObject | undefined;
  readonly hasStatus: boolean;
  /** Where the version and its schema stand in the CRD. */
  readonly path: Path;
  readonly schemaPath: Path;
}

export function versionsOf(crd: Manifest): CrdVersion[] {
  const listed = objectsAt(crd, 'spec', 'versions');
  const only = stringAt(crd, 'spec', 'version');
  const versions: JsonObject[] = listed.length === 0 && only ? [{ name: only, served: true, storage: true }] : listed;
  return versions.map((version, index) => {
    const path = ['spec', 'versions', index];
    const schemaPath = [...(version.schema ? [...path, 'schema'] : ['spec', 'validation']), 'openAPIV3Schema'];
    return {
      name: stringAt(version, 'name') ?? '',
      served: version.served === true,
      storage: version.storage === true,
      schema: objectAt(crd, ...schemaPath),
      hasStatus: [version, crd.spec].some((holder) => objectAt(holder, 'subresources', 'status')),
      path,
      schemaPath,
    };
  });
}

/** The version that a custom resource is written for, served or not. */
export function versionOf(resource: Manifest, crd: Manifest): CrdVersion | undefined {
  return versionsOf(crd).find(({ name }) => resource.apiVersion.endsWith(`/${name}`));
}

/** The served versions, the stored one first. */
export function servedVersionsOf(crd: Manifest): CrdVersion[] {
  return versionsOf(crd)
    .filter(({ served }) => served)
    .sort((a, b) => Number(b.storage) - Number(a.storage));
}

/** The served version that discovery lists first: stable before beta before alpha, and then the highest numbers. */
export function preferredVersionOf(crd: Manifest): string | undefined {
  const rankOf = (name: string): number[] => {
    const [, major, stage, minor] = /^v(\d+)(?:(alpha|beta)(\d+))?$/.exec(name) ?? [];
    return major ? [['alpha', 'beta', undefined].indexOf(stage), Number(major), Number(minor ?? 0)] : [-1, 0, 0];
  };
  const compare = (a: string, b: string): number =>
    rankOf(b)
      .map((rank, index) => rank - rankOf(a)[index]!)
      .find(Boolean) ?? compareText(a, b);
  return servedVersionsOf(crd)
    .map(({ name }) => name)
    .sort(compare)[0];
}

export function convertsByWebhook(crd: Manifest): boolean {
  return at(crd, 'spec', 'conversion', 'strategy') === 'Webhook';
}

/** Whether it keeps every field that its schemas do not name, which is the default of v1beta1. */
export function preservesUnknownFields(crd: Manifest): boolean {
  return Boolean(at(crd, 'spec', 'preserveUnknownFields') ?? crd.apiVersion.endsWith('/v1beta1'));
}
