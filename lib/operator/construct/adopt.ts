/** Reads the constructs of an operator, and those beside it, into plain data. */
import { ApiObject, Include, type Chart } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import { OpsynthError } from '../../base/errors';
import { clone, stringAt, unique } from '../../base/json';
import { listed } from '../../base/words';
import { edited, isKind, originOf, withOrigin, type Manifest } from '../../kube/object/manifest';
import { asManifest, collectManifests } from '../../kube/object/read';
import { referencesOf, Targets } from '../../kube/references/references';
import { containersOf } from '../../kube/workloads/pods';
import { Crd } from '../crd/crd';
import { GrpcServer } from '../grpc/grpc-server';
import type { GrpcServerOptions } from '../grpc/options';
import type { Hook } from '../webhook/options';
import { Webhook } from '../webhook/webhook';
import { ManifestObject } from './manifest-object';
import { ownerOf } from './owner';
import type { OperatorParts } from './props';

export function constructsAmong(objects: OperatorParts['objects'] = []): IConstruct[] {
  return objects.filter((object): object is IConstruct => Construct.isConstruct(object));
}

/** The plain objects, checked. Those that were not read from a file are the user's to change later, so they are copied. */
export function manifestsAmong(objects: OperatorParts['objects'] = [], place: string): Manifest[] {
  return objects.flatMap((object, index) => {
    if (Construct.isConstruct(object)) return [];
    const origin = originOf(object as Manifest);
    return [withOrigin(asManifest(origin ? object : clone(object), `${place}: objects[${index}]`), origin)];
  });
}

/** These constructs and all below them, once each. */
export function allIn(roots: readonly IConstruct[]): IConstruct[] {
  return unique(roots.flatMap((root) => root.node.findAll()));
}

/** The ApiObjects that the user made. */
export function apiObjectsAmong(constructs: readonly IConstruct[]): ApiObject[] {
  // Not `instanceof`, which cdk8s makes true for every ApiObject.
  return constructs.filter((one): one is ApiObject => ApiObject.isApiObject(one) && one.constructor !== ManifestObject);
}

/** The ApiObjects of a chart that belong to no operator. */
export function neighboursIn(chart: Chart): ApiObject[] {
  return apiObjectsAmong(chart.node.findAll()).filter((one) => one.chart === chart && !ownerOf(one));
}

/** The object; or the items of a List, which `Include` and `Helm` leave whole. */
export function readObject(object: ApiObject): Manifest[] {
  const [json, items]: [unknown, Manifest[]] = [clone(object.toJson()), []];
  if (!object.kind.endsWith('List')) return [asManifest(json, object.node.path)];
  collectManifests(json, { file: object.node.path, line: 1 }, items);
  return items.map(clone);
}

/** The object as far as it is known. One that is not complete yet fails when it is read at synth. */
export function outlineOf(object: ApiObject, read: boolean): Manifest[] {
  const { apiVersion, kind, name, metadata } = object;
  const outline = [{ apiVersion, kind, metadata: { name, namespace: metadata.namespace } }];
  try {
    return read ? readObject(object) : outline;
  } catch {
    return outline;
  }
}

/** The constructs that the stages make objects for. */
export function partsAmong(constructs: readonly IConstruct[]): { servers: GrpcServerOptions[]; hooks: Hook[] } {
  return {
    servers: constructs.filter((one) => one instanceof GrpcServer).map((server) => server.options()),
    hooks: constructs.flatMap((one) => (one instanceof Webhook || Crd.isCrd(one) ? one.hooks() : [])),
  };
}

/** Whether the object's namespace is only its chart's. cdk8s-plus copies that from an object to the roles and Services below it. */
export function hasChartsNamespace(object: ApiObject): boolean {
  const isUnnamed = (one: unknown): boolean =>
    ApiObject.isApiObject(one) && stringAt(one, 'props', 'metadata', 'namespace') === undefined;
  return (
    object.metadata.namespace === object.chart.namespace &&
    (isUnnamed(object) || object.node.scopes.some(({ node }) => isUnnamed(node.tryFindChild('Resource'))))
  );
}

/** Reads an operator's objects and their neighbours. Where the operator has a namespace, it wins over that of a chart. */
export function readerOf(
  members: readonly ApiObject[],
  beside: readonly ApiObject[],
  namespace: string | undefined,
): (object: ApiObject) => Manifest[] {
  const read = new Map([...members, ...beside].map((object) => [object, readObject(object)]));
  const strays = members
    .filter((object) => namespace && object.metadata.namespace !== namespace && hasChartsNamespace(object))
    .flatMap((object) => read.get(object)!.filter(({ metadata }) => metadata.namespace === object.chart.namespace))
    .filter(({ metadata }) => metadata.namespace !== undefined);
  const targets = new Targets(strays);
  const rehome = (object: Manifest): Manifest =>
    edited(object, (copy) => {
      for (const one of referencesOf(copy)) if (one.qualified && targets.of(one)) one.setNamespace?.(namespace!);
      if (strays.includes(object)) copy.metadata.namespace = namespace;
    });
  return (object) => (strays.length > 0 ? read.get(object)!.map(rehome) : read.get(object)!);
}

/** The objects of each `Include` or `Helm` that has a Deployment, and so may be a published operator. */
export function includedAmong(members: readonly ApiObject[]): ApiObject[] {
  const includes = members.filter(({ kind, node }) => kind === 'Deployment' && node.scope instanceof Include);
  return members.filter((member) => includes.some(({ node }) => node.scope === member.node.scope));
}

/**
 * The manager among Deployments that are written as constructs, where one has the operator's name. Published operators
 * name their manager so, but here that guess could give its account and rules to another program.
 */
export function chooseManager(
  objects: readonly Manifest[],
  name: string | undefined,
  place: string,
): string | undefined {
  const deployments = objects.filter((object) => isKind(object, 'Deployment'));
  const names = deployments.map(({ metadata }) => metadata.name);
  if (name === undefined || !names.includes(name)) return undefined;
  const usual = names.find((one) => one.endsWith('controller-manager'));
  if (usual ?? names[0] === name) return usual;
  const firsts = [names[0], ...containersOf(deployments[0]!).map((container) => container.name)];
  if (firsts.some((one) => /\bmanager\b/.test(String(one)))) return names[0];
  throw new OpsynthError(
    place,
    'the rules are for the manager, which cannot be told from the other Deployments',
    `set 'primaryDeployment' to one of ${listed(names)}`,
  );
}

/** Runs the constructs' validations, and fails as cdk8s does. */
export function requireValid(constructs: readonly IConstruct[]): void {
  const errors = constructs.flatMap(({ node }) => node.validate().map((error) => `[${node.path}] ${error}`));
  if (errors.length > 0) throw new Error(`Validation failed with the following errors:\n  ${errors.join('\n  ')}`);
}
