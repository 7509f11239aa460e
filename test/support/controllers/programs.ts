/** Flux, Argo CD and cert-manager come from the environment, and run only where there is no network but loopback. */
import { networkInterfaces } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeCluster, type Cluster } from '../cluster';
import { waitFor } from '../processes';
import { onPath, UNIT_TIER } from '../tools';

const CERT_MANAGER = ['cert-manager-controller', 'cert-manager-cainjector'];

const NEEDS = {
  flux: { programs: ['kustomize-controller'], folder: 'OPSYNTH_FLUX_CRDS' },
  argocd: { programs: ['argocd', 'redis-server', 'git', 'git-verify-wrapper.sh'], folder: 'OPSYNTH_ARGOCD_CRDS' },
  'cert-manager': { programs: CERT_MANAGER, folder: 'OPSYNTH_CERT_MANAGER_CRDS' },
  "cert-manager's chart": { programs: [...CERT_MANAGER, 'cert-manager-webhook'], folder: 'OPSYNTH_CERT_MANAGER_CHART' },
};

/** How many seconds a controller has for one step. A retry alone can take a minute. */
const PATIENCE = 400;

type Controller = keyof typeof NEEDS;

export function hasOwnNetwork() {
  return Boolean(process.env.OPSYNTH_POD_ADDRESS) && Object.keys(networkInterfaces()).join() === 'lo';
}

/** `describe`, skipped with a message unless these controllers can run. */
export function describeControllers(...controllers: Controller[]) {
  const missing = controllers.flatMap((controller) => {
    const { programs, folder } = NEEDS[controller];
    return [...programs.filter((program) => !onPath(program)), ...(process.env[folder] ? [] : [folder])];
  });
  if (!hasOwnNetwork()) missing.push("the network of 'npm run test:controllers'");
  if (missing.length === 0) {
    jest.setTimeout(3 * PATIENCE * 1000);
    return describeCluster();
  }
  if (!UNIT_TIER) {
    process.stderr.write(`Skipping the tests on ${controllers.join(' and ')}, for want of ${missing.join(', ')}.\n`);
  }
  return describe.skip;
}

/** Waits for a controller. It asks once a second, to leave the processor to them. */
export function eventually<T>(what: string, probe: () => T | Promise<T>) {
  return waitFor(what, () => sleep(800).then(probe), PATIENCE);
}

/** The path of a controller's program. */
export function program(name: string) {
  if (!hasOwnNetwork()) throw new Error(`${name} may run only under scripts/own-network.sh`);
  return onPath(name);
}

export async function installCrds(cluster: Cluster, controller: Controller) {
  cluster.ok(['apply', '--server-side', '-f', process.env[NEEDS[controller].folder]]);
  await cluster.established();
}

/** Starts something for the tests of the enclosing `describe`. It starts after whatever was named before it. */
export function using<T extends { start(): Promise<unknown>; stop(): Promise<unknown> }>(running: T): T {
  beforeAll(() => running.start());
  afterAll(() => running.stop());
  return running;
}

export const MERGE_PATCH = { 'content-type': 'application/merge-patch+json' };
