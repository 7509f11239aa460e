/**
 * Plugins without rights on PersistentVolumes. The manager installs them on a temporary claim, then edits the volume to
 * move it to a claim with a name of its own making. If that claim exists first, it installs there and touches no volume.
 * The name is a hash of the namespace, which a chart or an overlay cannot compute, so an init container makes the claim.
 */
import { createHash } from 'node:crypto';
import { k8s } from 'cdk8s-plus-28';
import { pluginsOf, type Site } from './config';
import { RESTRICTED_CONTAINER } from './restricted';

/** The watch proxy's image, so that nothing more is pulled. */
export const NODE_IMAGE = 'docker.io/library/node:24.21.0-alpine3.24';
const ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

const SCRIPT = `const { CLAIM, CLAIM_NAMESPACE, PLUGINS, KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
const read = (name) => require('node:fs').readFileSync('${ACCOUNT}/' + name, 'utf8');
const claim = JSON.parse(CLAIM);
claim.metadata.name = 'porter-' + require('node:crypto').createHash('md5').update(PLUGINS + CLAIM_NAMESPACE).digest('hex');
const path = '/api/v1/namespaces/' + CLAIM_NAMESPACE + '/persistentvolumeclaims';
const headers = { authorization: 'Bearer ' + read('token').trim(), 'content-type': 'application/json' };
require('node:https').request({ host, port, path, headers, method: 'POST', ca: read('ca.crt') }, (response) => {
  if ([201, 409].includes(response.statusCode)) return void response.resume();
  process.exitCode = 1;
  response.pipe(process.stderr);
}).end(JSON.stringify(claim));
`;

/** The text that the manager hashes to tell one set of plugins from another. */
function pluginsKey(site: Site): string {
  const plain = (url?: string): string | undefined => url?.replace(/^[a-z][a-z0-9+.-]*:\/\//i, '').replace(/[^\w.-]+/g, '_');
  return pluginsOf(site).flatMap(([name, { feedUrl, url, mirror, version }]) => [name, plain(feedUrl), plain(url), plain(mirror), version]).filter(Boolean).join('_');
}

/** @param namespace the manager's */
export function pluginClaimContainer(site: Site, namespace: string, image: string): k8s.Container {
  const key = pluginsKey(site);
  const { storageClassName, volumeSize } = site.agentConfig;
  const claim = {
    metadata: { labels: { 'getporter.org/managed': 'true', 'getporter.org/plugins-hash': createHash('md5').update(key).digest('hex') } },
    spec: { accessModes: ['ReadWriteOnce'], storageClassName, resources: { requests: { storage: volumeSize } } },
  };
  const where = site.name === namespace ? { valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } } : { value: site.name };
  return {
    name: 'plugin-claim',
    image,
    command: ['node', '-e', SCRIPT],
    env: [{ name: 'CLAIM_NAMESPACE', ...where }, { name: 'PLUGINS', value: key }, { name: 'CLAIM', value: JSON.stringify(claim) }],
    resources: {
      requests: { cpu: k8s.Quantity.fromString('10m'), memory: k8s.Quantity.fromString('64Mi') },
      limits: { memory: k8s.Quantity.fromString('128Mi') },
    },
    // The image's own user is root.
    securityContext: { ...RESTRICTED_CONTAINER, runAsUser: 65532 },
  };
}
