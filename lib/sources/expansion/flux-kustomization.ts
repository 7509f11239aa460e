/** What kustomize-controller applies for a Kustomization. */
import { join, relative } from 'node:path';
import { followLinks, statIfThere } from '../../base/files';
import { at, ensureObject, objectAt, objectsAt, stringAt, stringsAt, type JsonObject } from '../../base/json';
import { edited, type Manifest } from '../../kube/object/manifest';
import { applierIn } from '../../kube/ordering/applier';
import { kustomizationIn } from '../kustomize/kustomize';
import { isFolder } from '../local/files';
import { buildFolder, extended, picked } from './build';
import { openSource, sourceRefOf } from './flux-sources';
import { namespaceOf, refuseOtherFields, unsupported, type Installed, type Scope } from './scope';
import { substitutionOf } from './substitute';
import type { Tree } from './tree';

const FIELDS = `commonMetadata dependsOn decryption interval retryInterval kubeConfig path postBuild prune deletionPolicy healthChecks
  namePrefix nameSuffix patches images serviceAccountName sourceRef suspend targetNamespace timeout force wait buildMetadata components
  ignoreMissingComponents healthCheckExprs ignore validation`;

export async function expandKustomization(object: Manifest, scope: Scope): Promise<Installed> {
  const spec = objectAt(object, 'spec') ?? {};
  const path = stringAt(spec, 'path') ?? '.';
  const paths = [path, ...stringsAt(spec, 'components').map((one) => join(path, one))];
  const tree = openSource(sourceRefOf(object, spec.sourceRef), paths, scope);
  refuseOtherFields(spec, FIELDS, scope.place, 'spec.');
  const folder = followLinks(tree.require(join(tree.root, path)));
  if (!isFolder(folder)) throw unsupported(scope.place, 'a path that is a file, which Flux refuses');
  const edit = (written: JsonObject): JsonObject => {
    const own = hasKustomization(tree, folder) ? written : { resources: resourcesIn(tree, folder, folder) };
    const components = stringsAt(spec, 'components').filter(
      (one) => !spec.ignoreMissingComponents || tree.has(join(folder, one)),
    );
    return {
      ...extended(extended(own, 'components', components), 'patches', patchesOf(spec)),
      ...picked({ ...spec, namespace: spec.targetNamespace }, 'namespace', 'namePrefix', 'nameSuffix', 'buildMetadata'),
      images: objectsAt(spec, 'images').reduce(withImage, objectsAt(own, 'images')),
    };
  };
  const objects = await buildFolder(tree, folder, scope, { edit, rewrite: substitutionOf(object, scope) });
  return {
    objects: withCommonMetadata(objects, spec),
    applier: applierIn(object)!,
    destination: destinationOf(object),
  };
}

function hasKustomization(tree: Tree, folder: string): boolean {
  const file = kustomizationIn(folder);
  return file !== undefined && tree.has(tree.omits(file) ? file : tree.require(file));
}

/** The resources of the kustomization that Flux writes for a folder that has none. */
function resourcesIn(tree: Tree, folder: string, top: string): string[] {
  return tree.list(folder).flatMap((path) => {
    const entry = `./${relative(top, path)}`;
    if (statIfThere(path)!.isDirectory()) return hasKustomization(tree, path) ? entry : resourcesIn(tree, path, top);
    return /\.ya?ml$/.test(path) && !tree.omits(path) ? entry : [];
  });
}

function withImage(images: readonly JsonObject[], image: JsonObject): JsonObject[] {
  const old = images.find(({ name }) => name === image.name);
  const version = picked(image.newTag || image.digest ? image : old, 'newTag', 'digest');
  const merged = { ...picked(old, 'newName'), ...picked(image, 'name', 'newName'), ...version };
  return old ? images.map((one) => (one === old ? merged : one)) : [...images, merged];
}

export function patchesOf(holder: unknown): JsonObject[] {
  return objectsAt(holder, 'patches').map((patch) => picked(patch, 'patch', 'target'));
}

export function withCommonMetadata(objects: readonly Manifest[], spec: JsonObject): readonly Manifest[] {
  const common = Object.entries(picked(spec.commonMetadata, 'labels', 'annotations'));
  const add = (copy: Manifest): void =>
    common.forEach(([key, values]) => Object.assign(ensureObject(copy.metadata, key), values));
  return common.length === 0 ? objects : objects.map((object) => edited(object, add));
}

export function destinationOf(object: Manifest): string | undefined {
  const config = at(object, 'spec', 'kubeConfig');
  const name = stringAt(config, 'secretRef', 'name') ?? stringAt(config, 'configMapRef', 'name');
  return name && `${namespaceOf(object)}.${name}`;
}
