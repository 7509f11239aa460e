/** Puts the installs of one cluster in the order that Flux or Argo CD would apply them. */
import { posix } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { SHARED_FOLDER } from '../../folder/layout';
import { identityOf, type Manifest } from '../../kube/object/manifest';
import { orderOperators } from '../../outputs/gitops/order';
import type { Part } from '../review/parts';

export function isShared({ folder }: Pick<Part, 'folder'>): boolean {
  return posix.basename(folder) === SHARED_FOLDER;
}

/** Lists of objects, each of which is applied before the next. */
export function stagesOf(cluster: readonly Part[]): (readonly Manifest[])[] {
  const own = cluster.filter((part) => !isShared(part));
  // A project file gives its operators in order, and that order has their `dependsOn` too.
  const isOrdered = own.every(({ path }) => path === own[0]!.path);
  return [
    ...cluster.filter(isShared).map(({ objects }) => objects),
    ...(isOrdered ? own.map(({ objects }) => objects) : inferred(own)),
  ];
}

function inferred(parts: readonly Part[]): (readonly Manifest[])[] {
  // Folders that were built apart may hold the same object, which one of them is enough to install.
  const holders = new Map(parts.flatMap((part) => part.objects.map((object) => [identityOf(object), part] as const)));
  const given = parts.map((part) => {
    const objects = part.objects.filter((object) => holders.get(identityOf(object)) === part);
    return [part.folder, { objects, dependsOn: [] }] as const;
  });
  try {
    const { shared, steps } = orderOperators(new Map(given), '');
    return [shared, ...steps.map(({ objects }) => objects)];
  } catch (error) {
    if (!(error instanceof OpsynthError)) throw error;
    // They wait for each other, so they can only be applied together.
    return [parts.flatMap(({ objects }) => objects)];
  }
}
