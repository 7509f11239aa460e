import { toYaml } from '../../base/yaml/write';
import { HEADER } from '../../folder/layout';
import type { Manifest } from '../../kube/object/manifest';
import { manifestFile, type Files } from '../output';

/** A kustomize base with one file of objects. */
export function plainBase(name: string, objects: readonly Manifest[]): Files {
  const file = `${name}.k8s.yaml`;
  const kustomization = { apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization', resources: [file] };
  return new Map([
    [file, manifestFile(objects)],
    ['kustomization.yaml', HEADER + toYaml(kustomization)],
  ]);
}
