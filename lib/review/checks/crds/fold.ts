/** Finds the one edit that shows at many places of an operator's CRDs: to a type of its own, or to a Kubernetes type that it embeds. */
import { objectAt, type JsonObject, type Path } from '../../../base/json';
import { remembered } from '../../../base/remember';
import { identityOf, type Manifest } from '../../../kube/object/manifest';
import { builtInFields } from '../../../kube/schema/built-in-types';
import type { CheckResult } from '../../finding';
import type { SchemaChange } from './schema';

/** @param versions the versions that have the change, in words */
export function schemaFoldOf(
  change: SchemaChange,
  schema: JsonObject | undefined,
  crd: Manifest,
  versions: string,
): Pick<CheckResult, 'fold' | 'minor'> {
  const { rule, field, text, facts, path } = change;
  const embedded = embeddedFieldOf(schema, change);
  if (embedded) {
    const part = `${embedded} ${text}`.replace('x-kubernetes-', '');
    return { fold: { key: 'embedded', parts: [part], text: '(in embedded Kubernetes types)' }, minor: true };
  }
  // The operator writes the status, so a change there breaks nobody's manifests. A first enum mostly writes down what was true already.
  const minor = field.startsWith('status') || (rule === 'enum-narrowed' && facts[1] === undefined);
  const parts = [`${field} ${versions}`];
  if (rule === 'type-changed' && (facts[0] === 'nullable' || facts[1] === 'any')) {
    const edit = facts[0] === 'nullable' ? 'no longer keep null' : 'get a type, where any value was kept';
    return { fold: { key: [identityOf(crd), edit], parts, text: edit, alike: true }, minor: true };
  }
  if (rule === 'field-added') return { fold: { key: identityOf(crd), parts, text: 'are added' }, minor };
  // A struct that is used in several places has the same fields in each.
  const steps = fieldsOn(path);
  const last = steps.at(-1);
  const siblings = last ? Object.keys(objectAt(schema, ...path.slice(0, last.depth), 'properties') ?? {}).sort() : [];
  const place = steps.length > 2 && siblings.length > 1 ? [siblings, path.slice(last!.depth)] : field;
  return { fold: { key: [place, facts], parts, text, alike: true }, minor };
}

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
  { path, facts: [keyword, value, next] }: SchemaChange,
): string | undefined {
  if (!UPSTREAM.test(String(keyword))) return undefined;
  const steps = fieldsOn(path);
  const namesAt = (depth: number): string[] => Object.keys(objectAt(root, ...path.slice(0, depth), 'properties') ?? {});
  const last = steps.at(-1);
  // These two are too small to be told by their fields.
  if (last && keyword === 'default' && next === '' && namesAt(last.depth).join() === 'name') {
    return 'LocalObjectReference.name';
  }
  const isObjectStatus = ({ name, depth }: { name: string; depth: number }): boolean =>
    name === 'status' && depth > 0 && ['metadata', 'spec'].every((one) => namesAt(depth).includes(one));
  if (steps.some(isObjectStatus)) return `status.${last!.name}`;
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
function fieldsOn(path: Path): { name: string; depth: number }[] {
  const steps = [];
  for (let depth = 0; depth < path.length; depth++) {
    if (path[depth] === 'properties') steps.push({ name: String(path[depth + 1]), depth: depth++ });
  }
  return steps;
}
