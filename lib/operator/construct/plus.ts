import type * as Cdk8s from 'cdk8s';
import type * as Plus from 'cdk8s-plus-28';
import type { Construct, IConstruct } from 'constructs';
import type { Manifest } from '../../kube/object/manifest';
import { podLabelsOf } from '../../kube/workloads/pods';

/* eslint-disable @typescript-eslint/no-require-imports -- Loading either takes as long as rendering a small operator, and most need neither. */
const lazily = { cdk8s: () => require('cdk8s') as typeof Cdk8s, plus: () => require('cdk8s-plus-28') as typeof Plus };
/* eslint-enable @typescript-eslint/no-require-imports */

/** A chart that is never synthesized, for constructs that are read into plain data. */
export function scratchChart(resolvers: Cdk8s.IResolver[] = []): Cdk8s.Chart {
  const { App, Chart } = lazily.cdk8s();
  return new Chart(new App({ resolvers }), 'scratch', { disableResourceNameHashes: true });
}

/** Builds one object with cdk8s-plus. */
export function withPlus(build: (plus: typeof Plus, scope: Construct) => IConstruct): Manifest {
  return lazily.cdk8s().ApiObject.of(build(lazily.plus(), scratchChart())).toJson() as Manifest;
}

/** cdk8s-plus gives the pods of each of its workloads this label. */
export function isPlusWorkload(object: Manifest): boolean {
  return 'cdk8s.io/metadata.addr' in podLabelsOf(object);
}

/** What the `restricted` Pod Security level asks of a container, and a read-only root. */
export function restrictedSecurityContext(): Record<string, unknown> {
  return {
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
    readOnlyRootFilesystem: true,
    runAsNonRoot: true,
    seccompProfile: { type: 'RuntimeDefault' },
  };
}
