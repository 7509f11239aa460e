import { Testing } from 'cdk8s';
import { PorterOperator, type PorterOperatorProps } from '../../lib';
import { selects } from '../../lib/kube/workloads/selectors';
import { view } from '../support/operators';

export const SYSTEM = 'porter-operator-system';
export const MANAGER = 'porter-operator-controller-manager';

export function newPorter(props: PorterOperatorProps = {}) {
  return new PorterOperator(Testing.chart(), 'Porter', props);
}

export function porter(props: PorterOperatorProps = {}) {
  return view(newPorter(props).render());
}

export function containerOf(workload: any, name: string) {
  const { initContainers = [], containers } = workload.spec.template.spec;
  return [...initContainers, ...containers].find((container) => container.name === name);
}

export function installation(namespace: string, name: string, repository = 'example.com/hello') {
  const spec = { schemaVersion: '1.0.2', name, namespace, bundle: { repository, version: '0.1.0' } };
  return { apiVersion: 'getporter.org/v1', kind: 'Installation', metadata: { name, namespace }, spec };
}

/** Whether the NetworkPolicies among some objects let one pod reach a TCP port of another. */
export function mayConnect(objects: any[], from: { namespace: string; labels: object }, to: any, port: number) {
  const matches = (selector: any, labels: any) => selects(selector ?? {}, labels);
  const { namespace } = to.metadata;
  const policies = objects.filter(
    ({ kind, metadata, spec }) =>
      kind === 'NetworkPolicy' &&
      metadata.namespace === namespace &&
      matches(spec.podSelector, to.spec.template.metadata.labels),
  );
  const admits = ({ namespaceSelector, podSelector }: any) =>
    matches(podSelector, from.labels) &&
    (namespaceSelector
      ? matches(namespaceSelector, { 'kubernetes.io/metadata.name': from.namespace })
      : from.namespace === namespace);
  const covers = (one: any) => one.protocol === 'TCP' && one.port <= port && port <= (one.endPort ?? one.port);
  return (
    policies.length === 0 ||
    policies
      .flatMap(({ spec }) => spec.ingress ?? [])
      .some((rule) => rule.ports.some(covers) && (rule.from?.some(admits) ?? true))
  );
}
