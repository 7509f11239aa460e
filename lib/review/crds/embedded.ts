/** Recognises Kubernetes' own types inside a CRD's schema, and the changes that a newer Kubernetes library brings to them. */
import { objectAt, type JsonObject, type Path } from '../../base/json';
import { remembered } from '../../base/remember';
import { builtInFields } from '../../kube/built-in-types';
import type { SchemaChange } from './schema';

/** The types that CRDs embed. Those inside them are found through their fields. */
const TYPES = [
  ...`PodSpec Container Volume VolumeSource Affinity NodeAffinity PodAffinity PodSecurityContext SecurityContext Probe Lifecycle
    EnvVar EnvVarSource EnvFromSource ResourceRequirements Toleration TopologySpreadConstraint VolumeMount ContainerPort ServiceSpec
    ServicePort PersistentVolumeClaimSpec PersistentVolumeClaimStatus SecretKeySelector ObjectReference NodeSelectorTerm`
    .split(/\s+/)
    .map((name) => `core.v1.${name}`),
  'apps.v1.DeploymentSpec',
  'apps.v1.StatefulSetSpec',
  'batch.v1.JobSpec',
  'meta.v1.LabelSelector',
];

/** A schema is of a type if nearly all its fields are the type's, and they are not just a few that many types have. */
const typeOf = remembered((schema: JsonObject): string | undefined => {
  const names = Object.keys(objectAt(schema, 'properties') ?? {});
  const fits = (type: string): boolean => {
    const fields = builtInFields(type);
    const shared = names.filter((name) => fields?.has(name)).length;
    return shared >= 2 && shared >= 0.85 * names.length && (shared >= 5 || shared > 0.6 * fields!.size);
  };
  return TYPES.find(fits);
});

/** Keywords whose values the generators copy from Kubernetes' source. A CRD's author adds the others. */
const UPSTREAM = /^(added|removed|required|default|x-kubernetes-(list-type|list-map-keys|map-type))$/;

/** `Type.field` for a change that makes an embedded type more like today's Kubernetes. Undefined for the author's own. */
export function embeddedFieldOf(
  root: JsonObject | undefined,
  { path, facts: [keyword, value] }: SchemaChange,
): string | undefined {
  if (!UPSTREAM.test(String(keyword))) return undefined;
  const steps = fieldsOn(path);
  let type: string | undefined;
  for (const [index, { name, depth }] of steps.entries()) {
    const parent = objectAt(root, ...path.slice(0, depth));
    if (!builtInFields(type ?? '')) type = parent && typeOf(parent);
    const field = builtInFields(type ?? '')?.get(name);
    if (index < steps.length - 1) {
      type = field?.type;
      continue;
    }
    if (!type) break;
    const agrees =
      keyword === 'removed' ? !field : keyword === 'required' ? field?.required === value : field !== undefined;
    return agrees ? `${type.split('.').at(-1)}.${name}` : undefined;
  }
  return undefined;
}

/** The names of the fields on a path through a schema, each with the length of the path to the schema that has it. */
export function fieldsOn(path: Path): { name: string; depth: number }[] {
  const steps = [];
  for (let depth = 0; depth < path.length; depth++) {
    if (path[depth] === 'properties') steps.push({ name: String(path[depth + 1]), depth: depth++ });
  }
  return steps;
}
