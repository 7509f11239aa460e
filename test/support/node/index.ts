/** A real kubelet, containerd, kube-proxy and CoreDNS for tests, confined as namespaces.ts says. */
import { describeWith } from '../tools';
import { NodeCluster } from './node-cluster';

export { BUSYBOX, ENFORCER, NODE_ADDRESS } from './daemons';
export { NODE_JS, scriptImage, type Image } from './images';
export { NodeCluster };

/** `describe`, skipped where no pod can run. The set-up of the test run has said why. */
export function describeNode() {
  return process.env.OPSYNTH_TEST_NODE === 'true' ? describeWith('kubectl', 'helm4') : describe.skip;
}

/** Starts a cluster before the tests of the enclosing `describe`, and stops it after them. */
export function useNode() {
  const cluster = new NodeCluster();
  beforeAll(() => cluster.start());
  afterAll(() => cluster.stop());
  return cluster;
}
