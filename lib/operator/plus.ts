import { ApiObject, App, Chart } from 'cdk8s';
import type * as Plus from 'cdk8s-plus-28';
import type { Construct, IConstruct } from 'constructs';
import type { Manifest } from '../kube/manifest';

/** A chart that is never synthesized, for constructs that are read into plain data. */
export function scratchChart(): Chart {
  return new Chart(new App(), 'scratch', { disableResourceNameHashes: true });
}

/** Builds one object with cdk8s-plus. It loads on first use, since that takes as long as rendering a small operator. */
export function withPlus(build: (plus: typeof Plus, scope: Construct) => IConstruct): Manifest {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const plus = require('cdk8s-plus-28') as typeof Plus;
  return ApiObject.of(build(plus, scratchChart())).toJson() as Manifest;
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
