/** Warns of a CRD whose versions lose each other's fields. A published CRD is left to its authors. */
import { formatPath, objectAt, unique, type JsonObject, type Path } from '../../base/json';
import { listed } from '../../base/words';
import { about } from '../../kube/object/about';
import { isCrd } from '../../kube/object/manifest';
import { convertsByWebhook, versionsOf } from '../../kube/schema/crds';
import type { Check } from '../pipeline/rendering';

/** The fields of one schema that the API server prunes under another. */
function prunedFields(from: JsonObject | undefined, to: JsonObject, path: Path = []): string[] {
  const properties = objectAt(from, 'properties') ?? {};
  const keepsAll = to['x-kubernetes-preserve-unknown-fields'] === true;
  const named = Object.keys(properties).flatMap((key) => {
    const other = objectAt(to, 'properties', key) ?? objectAt(to, 'additionalProperties');
    if (other) return prunedFields(objectAt(properties, key), other, [...path, key]);
    return keepsAll ? [] : formatPath([...path, key]);
  });
  const isOpen = from?.['x-kubernetes-preserve-unknown-fields'] ?? from?.additionalProperties;
  const unnamed = isOpen && !keepsAll && !to.additionalProperties ? [`${formatPath(path)}.*`] : [];
  const inner = ['items', 'additionalProperties'].flatMap((key) => {
    const other = objectAt(to, key);
    return other ? prunedFields(objectAt(from, key), other, path) : [];
  });
  return [...named, ...unnamed, ...inner];
}

export const checkCrdVersions: Check = (objects, { inputs, warn }) => {
  const published = new Set(inputs[0]!.objects.filter(isCrd).map(({ metadata }) => metadata.name));
  for (const crd of objects.filter(
    (one) => isCrd(one) && !published.has(one.metadata.name) && !convertsByWebhook(one),
  )) {
    const versions = versionsOf(crd).filter(({ served, storage }) => served || storage);
    const losses = versions.flatMap(({ name, schema }) => {
      const fields = schema ? unique(versions.flatMap((other) => prunedFields(other.schema, schema))) : [];
      return fields.length > 0 ? `${name} lacks ${listed(fields, 4)}` : [];
    });
    if (losses.length === 0) continue;
    warn({
      id: 'crd-versions-differ',
      ...about(crd),
      cause: `nothing converts between its versions, so the API server drops the fields that one lacks (${losses.join('; ')})`,
      remedy: "give the Crd a 'conversion', or give its versions the same fields",
    });
  }
};
