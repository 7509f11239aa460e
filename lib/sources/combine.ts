import { unique } from '../base/json';
import { withoutRepeats } from '../kube/object/read';
import { Resources } from '../kube/schema/resources';
import { inferNamespace } from '../operator/pipeline/infer';
import { moveNamespace } from '../operator/stages/namespace/move';
import { withProvenance } from '../operator/stages/provenance';
import type { LoadedSource } from './source';

/** What kubebuilder writes as the namespace of files that are meant to go through kustomize. */
const PLACEHOLDER = 'system';

/**
 * Several sources as one. The first bundle, or else the first chart, names it. The other bundles join that one in its
 * namespace, and so does a source that is written for kubebuilder's placeholder.
 */
export function combineSources(sources: readonly LoadedSource[]): LoadedSource {
  const warnings = sources.flatMap((source) => source.warnings);
  const bundles = sources.flatMap(({ sourceInfo }) => sourceInfo?.bundle ?? []);
  const lead = sources.find(({ sourceInfo }) => sourceInfo?.bundle);
  const given = sources.flatMap(({ objects }) => objects);
  const hasPlaceholder = ({ objects }: LoadedSource): boolean =>
    sources.length > 1 && objects.some(({ metadata }) => metadata.namespace === PLACEHOLDER);
  const resources = new Resources(given);
  const to =
    lead?.sourceInfo?.namespace ??
    (sources.some(hasPlaceholder) ? inferNamespace(given, resources, undefined) : undefined);
  const all = sources.flatMap((source) => {
    const { sourceInfo } = source;
    const objects = bundles.length > 1 ? withProvenance(source.objects, sourceInfo ?? {}) : source.objects;
    const from = sourceInfo?.namespace ?? (hasPlaceholder(source) ? PLACEHOLDER : undefined);
    if (!to || !from || from === to) return objects;
    return moveNamespace(objects, {
      from,
      to,
      among: objects,
      resources,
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
