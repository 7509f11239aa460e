/** The Kustomizations that install the operators of one cluster in order. */
import { posix } from 'node:path';
import { clone } from '../../base/json';
import { toYaml } from '../../base/yaml/write';
import type { Manifest } from '../../kube/object/manifest';
import { fitName } from '../../kube/object/names';
import { commands } from '../markdown';
import type { Files } from '../output';
import { RESOURCES_BASE } from './bases';
import type { FluxOptions } from './options';
import { patched } from './patch';
import { plainBase } from './plain-base';
import { controllerReadme, GITOPS_FOLDER, type Unit } from './units';

export const FLUX_FOLDER = `${GITOPS_FOLDER}/flux`;

/** The Kustomization that `flux bootstrap` makes has the name of its namespace, and so has its source. */
export function isFluxOwnName(name: string, { namespace = 'flux-system', sourceRef }: FluxOptions): boolean {
  return name === namespace && ['flux-system', sourceRef?.name].includes(name);
}

export function fluxKustomization(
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

/**
 * The part of a spec that puts a Kustomization after others, and lets others come after it.
 * @param base the name of its ordered base, if it has one
 */
export function inOrder(after: readonly string[], base?: string): object {
  return {
    // Flux deletes in no order. Without the operator, these could be neither converted nor finalized.
    deletionPolicy: base === RESOURCES_BASE ? 'Orphan' : undefined,
    dependsOn: after.length > 0 ? after.map((name) => ({ name })) : undefined,
    timeout: '5m',
    // Without it, a Kustomization is ready as soon as its objects are applied, and 'dependsOn' waits for nothing.
    wait: true,
  };
}

export function fluxFiles(units: readonly Unit[], options: FluxOptions, environment: string): Files {
  const pathOf = (...folders: string[]): string => posix.join(options.path!, environment, ...folders);
  const objects = units.flatMap(({ name, folder, bases, after, targetNamespace, gitops }) => {
    // The last base has the operator's name. So whatever waits for the operator waits for all of it, and the custom
    // resources keep their owner when the operator comes to need ordered bases.
    const names = [...bases.slice(0, -1).map((base) => fitName(`${name}.${base.name}`)), name];
    return names.map((link, index) => {
      const base = bases[index];
      const order = inOrder(index === 0 ? [...after.keys()] : [names[index - 1]!], base?.name);
      const made = fluxKustomization(link, pathOf(folder, base?.path ?? ''), options, { targetNamespace, ...order });
      return patched(made, options.patch, gitops?.flux?.patch);
    });
  });
  // No operator's name has a dot, and no base is named 'operators'.
  const root = fluxKustomization('all.operators', pathOf(FLUX_FOLDER), options, {});
  const howTo = [
    'Give Flux this Kustomization, outside the output folder. It creates one for each operator.',
    commands(toYaml(root).trimEnd().split('\n')),
  ];
  return plainBase('flux', objects).set('README.md', controllerReadme(units, 'The operators under Flux', howTo));
}
