/** The Kustomizations that install the operators of one cluster in order. */
import { posix } from 'node:path';
import { clone } from '../../base/json';
import { toYaml } from '../../base/write-yaml';
import type { Manifest } from '../../kube/manifest';
import { fitName } from '../../kube/names';
import { commands } from '../markdown';
import type { Files } from '../output';
import type { FluxOptions } from './options';
import { plainBase } from './plain-base';
import { GITOPS_FOLDER, readmeOf, type Unit } from './units';

export const FLUX_FOLDER = `${GITOPS_FOLDER}/flux`;

export function kustomizationOf(
  name: string,
  path: string,
  { sourceRef, namespace = 'flux-system', interval = '10m' }: FluxOptions,
  spec: object,
): Manifest {
  return clone({
    apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
    kind: 'Kustomization',
    metadata: { name, namespace },
    spec: {
      sourceRef: { kind: 'GitRepository', ...sourceRef },
      path: `./${path}`,
      interval,
      retryInterval: '30s',
      prune: true,
      ...spec,
    },
  });
}

/** The part of a spec that puts a Kustomization after others, and lets others come after it. */
export function inOrder(after: readonly string[]): object {
  return {
    dependsOn: after.length > 0 ? after.map((name) => ({ name })) : undefined,
    timeout: '5m',
    // Without it, a Kustomization is ready as soon as its objects are applied, and 'dependsOn' waits for nothing.
    wait: true,
  };
}

export function fluxFiles(units: readonly Unit[], options: FluxOptions, environment: string): Files {
  const pathOf = (...folders: string[]): string => posix.join(options.path!, environment, ...folders);
  const objects = units.flatMap(({ name, folder, bases, after, targetNamespace }) => {
    // The last base has the operator's name. So whatever waits for the operator waits for all of it, and the custom
    // resources keep their owner when the operator comes to need ordered bases.
    const chain = (bases.length > 0 ? bases : [{ name, path: '' }]).map((base, index, { length }) => ({
      name: index === length - 1 ? name : fitName(`${name}.${base.name}`),
      path: pathOf(folder, base.path),
    }));
    return chain.map((link, index) => {
      const first = index === 0 ? [...after.keys()] : [chain[index - 1]!.name];
      return kustomizationOf(link.name, link.path, options, { targetNamespace, ...inOrder(first) });
    });
  });
  // No operator's name has a dot, and no base is named 'operators'.
  const root = kustomizationOf('all.operators', pathOf(FLUX_FOLDER), options, {});
  const howTo = [
    'Give Flux this Kustomization, outside the output folder. It creates one for each operator.',
    commands(toYaml(root).trimEnd().split('\n')),
  ];
  return plainBase('flux', objects).set('README.md', readmeOf(units, 'The operators under Flux', howTo));
}
