import { unique } from '../base/json';
import { withoutRepeats } from '../kube/read';
import { Resources } from '../kube/resources';
import { moveNamespace } from '../operator/stages/namespace/move';
import { withProvenance } from '../operator/stages/provenance';
import type { LoadedSource } from './source';

/** Several sources as one. The first bundle, or else the first chart, names it, and the other bundles join that one in its namespace. */
export function combineSources(sources: readonly LoadedSource[]): LoadedSource {
  const warnings = sources.flatMap((source) => source.warnings);
  const bundles = sources.flatMap(({ sourceInfo }) => sourceInfo?.bundle ?? []);
  const lead = sources.find(({ sourceInfo }) => sourceInfo?.bundle);
  const to = lead?.sourceInfo?.namespace;
  const all = sources.flatMap(({ objects: loaded, sourceInfo }) => {
    const objects = bundles.length > 1 ? withProvenance(loaded, sourceInfo ?? {}) : loaded;
    const from = sourceInfo?.namespace;
    if (!to || !from || from === to) return objects;
    return moveNamespace(objects, {
      from,
      to,
      among: objects,
      resources: new Resources(objects),
      warn: (problem) => void warnings.push(problem),
    });
  });
  const objects = withoutRepeats(all);
  if (!lead || !bundles[0]) return { ...sources.find(({ name }) => name), objects, warnings };
  const bundle = {
    ...bundles[0],
    installModes: bundles[0].installModes.filter((mode) =>
      bundles.every(({ installModes }) => installModes.includes(mode)),
    ),
    permissionRoles: unique(bundles.flatMap(({ permissionRoles }) => permissionRoles)),
    userRoles: unique(bundles.flatMap(({ userRoles }) => userRoles)),
  };
  return { ...lead, objects, warnings, sourceInfo: { namespace: to, bundle } };
}
