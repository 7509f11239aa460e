/** Puts objects in the order that `addDependency` asks for. */
import { ApiObject, Chart } from 'cdk8s';
import type { IConstruct } from 'constructs';
import { groupBy } from '../../base/json';
import { isKind, isWebhookConfiguration, type Manifest } from '../../kube/object/manifest';
import { GrpcServer } from '../grpc/grpc-server';
import { withDefaults } from '../grpc/objects';
import type { Rendering } from '../pipeline/rendering';
import { Webhook } from '../webhook/webhook';
import { neighboursIn } from './adopt';
import { ownerOf } from './owner';

/** The objects of an operator's rendering that stand for a construct which is no ApiObject. */
export function madeFor(construct: IConstruct, operator: IConstruct, rendering: Rendering): readonly Manifest[] {
  const { objects, manager } = rendering;
  if (ownerOf(construct) !== ownerOf(operator)) return [];
  if (construct === operator) {
    const beside = new Set(neighboursIn(Chart.of(operator)).map(({ kind, name }) => keyOf(kind, name)));
    return objects.filter(({ kind, metadata }) => !beside.has(keyOf(kind, metadata.name)));
  }
  if (construct instanceof Webhook) return objects.filter(isWebhookConfiguration);
  if (!(construct instanceof GrpcServer)) return [];
  const { name, serviceName, placement } = withDefaults(construct.options(), rendering);
  const host = placement === 'deployment' ? name : manager?.deployment;
  const keys = [`Service/${serviceName}`, `Deployment/${host}`];
  return objects.filter(({ kind, metadata }) => keys.includes(keyOf(kind, metadata.name)));
}

/** A Role stands for a ClusterRole in a namespaced install. */
function keyOf(kind: string, name: string): string {
  return `${kind.replace(/^ClusterRole/, 'Role')}/${name}`;
}

/**
 * The objects, each after those that it depends on, and otherwise in the order given.
 * @param constructs those whose dependencies count
 * @param generated gives the objects that stand for a construct which is no ApiObject
 */
export function inDependencyOrder(
  objects: readonly Manifest[],
  constructs: readonly IConstruct[],
  generated: (construct: IConstruct) => readonly Manifest[],
): readonly Manifest[] {
  const dependents = constructs.filter(({ node }) => node.dependencies.length > 0);
  if (dependents.length === 0) return objects;
  const named = groupBy(objects, ({ kind, metadata }) => keyOf(kind, metadata.name));
  const renderedOf = ({ kind, name, metadata }: ApiObject): Manifest[] => {
    // A namespaced install adds its namespace to the names of cluster-scoped objects.
    const alike =
      named.get(keyOf(kind, name)) ??
      objects.filter((one) => one.kind === kind && !one.metadata.namespace && one.metadata.name.startsWith(`${name}-`));
    const exact = alike.filter((one) => one.kind === kind && one.metadata.namespace === metadata.namespace);
    return exact.length > 0 ? exact : alike;
  };
  const known = new Set(constructs);
  const objectsOf = (construct: IConstruct): Manifest[] =>
    construct.node
      .findAll()
      .filter((one) => known.has(one))
      .flatMap((one) => (ApiObject.isApiObject(one) ? renderedOf(one) : generated(one)));

  const needs = new Map(objects.map((object) => [object, new Set<Manifest>()]));
  for (const dependent of dependents) {
    const targets = dependent.node.dependencies.flatMap(objectsOf);
    // What a Namespace would wait for may be in it.
    const sources = objectsOf(dependent).filter((one) => !isKind(one, 'Namespace'));
    for (const source of sources) for (const target of targets) needs.get(source)?.add(target);
  }

  const [ordered, seen] = [[] as Manifest[], new Set<Manifest>()];
  const visit = (object: Manifest): void => {
    if (seen.has(object)) return;
    seen.add(object);
    const wanted = needs.get(object)!;
    if (wanted.size > 0) objects.filter((one) => wanted.has(one)).forEach(visit);
    ordered.push(object);
  };
  objects.forEach(visit);
  return ordered;
}
