/** What a review is told of a part besides its objects: the releases that it installs, its warnings, and who applies it. */
import { posix } from 'node:path';
import { OpsynthError, type Problem } from '../../base/errors';
import { equal, stringAt, unique } from '../../base/json';
import type { LoadedOperator } from '../../build/load';
import { makeOperator } from '../../build/operator';
import { notAccepted } from '../../diagnostics/accept';
import { isCrd } from '../../kube/object/manifest';
import { applierIn } from '../../kube/ordering/applier';
import { GITOPS_FOLDER } from '../../outputs/gitops/units';
import type { Release, ReviewedPart } from '../../review/part';
import type { Source } from '../../sources/source';

type Known = Pick<ReviewedPart, 'releases' | 'warnings'>;

/** @param skipped the changes that the versions on the way to this one declare */
export function releasesIn({ name, version, sourceInfo }: Source, skipped: readonly string[] = []): Release[] {
  const chart = sourceInfo?.chart;
  if (chart) return [{ ...chart, changes: unique([...(chart.changes ?? []), ...skipped]) }];
  return name && version ? [{ name, version }] : [];
}

/** For an operator of a project, whose build a stop blocks. */
export function knownOfOperator({ config, pinned, operator }: LoadedOperator): Known {
  return {
    releases: pinned.flatMap(({ source, skippedChanges }) => releasesIn(source, skippedChanges)),
    warnings: notAccepted(operator.render().warnings, config.settings.accept),
  };
}

/** Where no project is built from these objects, so that a stop blocks nothing. */
export function asWarnings(warnings: readonly Problem[]): Problem[] {
  return warnings.map((warning) => ({ ...warning, stops: false }));
}

/** An output folder keeps no warnings, so the objects of one that has changed are checked again. */
export function withWarnings<T extends ReviewedPart>(parts: readonly T[], others: readonly ReviewedPart[]): T[] {
  return parts.map((part) => {
    const other = others.find(({ folder }) => folder === part.folder);
    const objects = part.objects.filter((object) => !isCrd(object));
    if (
      part.warnings ||
      equal(
        objects,
        other?.objects.filter((object) => !isCrd(object)),
      )
    ) {
      return part;
    }
    try {
      return {
        ...part,
        warnings: asWarnings(makeOperator({ objects, warnings: [] }, { name: 'output' }).render().warnings),
      };
    } catch (error) {
      // They may be no operator's, as those of a Flux repository are not.
      if (error instanceof OpsynthError) return part;
      throw error;
    }
  });
}

/** The folder that holds an environment's operators, for one of those or for one of its Flux and Argo CD objects. */
export function environmentOf(folder: string): string {
  const parent = posix.dirname(folder);
  return posix.basename(parent) === GITOPS_FOLDER ? posix.dirname(parent) : parent;
}

/** An operator's folder that is gone is deleted as the Kustomizations or Applications that were built for it say. */
export function withAppliers<T extends ReviewedPart>(olds: readonly T[], news: readonly ReviewedPart[]): T[] {
  const built = olds
    .filter(({ folder }) => environmentOf(folder) !== posix.dirname(folder))
    .flatMap(({ folder, objects }) =>
      objects.map((object) => {
        const path = stringAt(object, 'spec', 'path') ?? stringAt(object, 'spec', 'source', 'path') ?? '';
        const name = posix.basename(path.replace(/\/ordered\/[^/]+$/, ''));
        return { object, target: posix.join(environmentOf(folder), name) };
      }),
    );
  return olds.map((part) => {
    if (part.applier || news.some(({ folder }) => folder === part.folder)) return part;
    const all = built.flatMap(({ object, target }) => (target === part.folder && applierIn(object)) || []);
    const deleting = all.filter(({ cascades }) => cascades);
    const isEither = unique(deleting.map(({ controller }) => controller)).length > 1;
    return isEither ? part : { ...part, applier: deleting[0] ?? all[0] };
  });
}
