/** Spells an object as the API server stores it, so that a tool which compares the two finds no difference. */
import { equal, isObject, type JsonObject } from '../../base/json';
import { remembered } from '../../base/remember';
import {
  builtInFields,
  builtInType,
  CRD_SCHEMA,
  mapFields,
  outsideSchemas,
  type Field,
  type FieldVisitor,
} from '../schema/built-in-types';
import { canonicalQuantity } from '../schema/quantity';
import { originOf, withOrigin, type Manifest } from './manifest';

/** Fields whose empty value says something to a reader or to an applier, and that appliers know the server drops. */
const KEPT = new Set([
  // An overlay's JSON patch can append only to a list that is there.
  'core.v1.Container.args',
  'core.v1.EnvVar.value',
  'rbac.v1.ClusterRole.rules',
  'rbac.v1.Role.rules',
  // To client-side apply, a null removes the default that stands in the way of another strategy.
  'apps.v1.DaemonSetUpdateStrategy.rollingUpdate',
  'apps.v1.DeploymentStrategy.rollingUpdate',
  'apps.v1.StatefulSetUpdateStrategy.rollingUpdate',
]);

/**
 * The object without the values that the server takes as absent, and with its quantities in the server's spelling. No default
 * is added. A custom resource is left as it is. The result shares what did not change.
 */
export function asStored(object: Manifest): Manifest {
  const type = builtInType(object);
  if (!type) return object;
  return withOrigin(mapFields(object, type, storedValue, outsideSchemas), originOf(object));
}

const storedValue: FieldVisitor = (value, field, path, owner) => {
  if (!field) return value;
  // A claim template's status is stored. Its list is applied as one value, so without it the next apply would conflict.
  const isStatus = path.at(-1) === 'status' && builtInFields(owner)?.has('metadata');
  if (isStatus && (path.length === 1 || equal(value, {}))) return undefined;
  // The server puts the Service's own port in the place of a target that is 0 or empty.
  if (owner === 'core.v1.ServicePort' && path.at(-1) === 'targetPort' && !value) return undefined;
  if (field.type === 'any' && !field.collection) return value;
  if (isDropped(value, field)) return field.required || KEPT.has(`${owner}.${path.at(-1)}`) ? value : undefined;
  if (field.type === CRD_SCHEMA && isObject(value)) return storedSchema(value);
  if (field.type !== 'quantity' && field.type !== 'bytes') return value;
  // The core group's lists of resources are rounded up to thousandths.
  const finest = field.collection && owner.startsWith('core.') ? 'm' : 'n';
  const respelt = (one: unknown): unknown => {
    if (field.type === 'bytes') return typeof one === 'string' ? one.replace(/[\r\n]/g, '') : one;
    return (
      (['string', 'number', 'bigint'].includes(typeof one) && canonicalQuantity(String(one).trim(), finest)) || one
    );
  };
  if (Array.isArray(value)) return value.map(respelt);
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, one]) => [key, respelt(one)]))
    : respelt(value);
};

function isDropped(value: unknown, { collection, dropsZero, type }: Field): boolean {
  if (value === null) return true;
  if (collection === 'list') return Array.isArray(value) && value.length === 0;
  if (collection === 'map') return isObject(value) && Object.keys(value).length === 0;
  return dropsZero && value === (type === 'boolean' ? false : type === 'integer' ? 0 : '');
}

/** Schemas are most of an operator's bytes, so each is walked once, however many installs an output asks for. */
const storedSchema = remembered((schema: JsonObject): JsonObject => mapFields(schema, CRD_SCHEMA, storedValue));
