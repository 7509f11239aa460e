/**
 * Plugins without rights on PersistentVolumes. The manager installs them on a temporary claim, then edits the volume to
 * move it to a claim with a name of its own making. If that claim exists first, it installs there and touches no volume.
 * The name is a hash of the namespace, which a chart or an overlay cannot compute, so a sidecar makes the claim.
 */
import { createHash } from 'node:crypto';
import { k8s } from 'cdk8s-plus-28';
import type { Construct } from 'constructs';
import { pluginsOf, type Site } from './config';
import { RESTRICTED_CONTAINER } from './restricted';
import { NAME } from './upstream';

/** The watch proxy's image, so that nothing more is pulled. */
export const NODE_IMAGE = 'docker.io/library/node:24.21.0-alpine3.24';
const CONTAINER = 'plugin-claim';
const FOLDER = '/etc/plugin-claim';

const SCRIPT = String.raw`// Keeps the claim that Porter's manager installs plugins on, so that it needs no rights on PersistentVolumes.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { json } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';

const { CLAIM_NAMESPACE: namespace, CLAIM_SPEC, PLUGINS, KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
const md5 = (text) => createHash('md5').update(text).digest('hex');
const read = (file) => readFileSync('/var/run/secrets/kubernetes.io/serviceaccount/' + file, 'utf8').trim();
const name = 'porter-' + md5(PLUGINS + namespace);
const claims = '/api/v1/namespaces/' + namespace + '/persistentvolumeclaims';

async function call(method, path, body) {
  const headers = { authorization: 'Bearer ' + read('token'), 'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json' };
  const options = { host, port, method, path, headers, ca: read('ca.crt'), signal: AbortSignal.timeout(10000) };
  const response = await new Promise((done, fail) => request(options, done).on('error', fail).end(JSON.stringify(body)));
  const answer = await json(response);
  if (response.statusCode < 300) return answer;
  if (response.statusCode !== 409 && !(response.statusCode === 404 && method === 'GET')) throw new Error(answer.message);
}

async function tend() {
  const claim = await call('GET', claims + '/' + name);
  const labels = { 'getporter.org/managed': 'true', 'getporter.org/plugins-hash': md5(PLUGINS) };
  if (!claim) return call('POST', claims, { metadata: { name, labels }, spec: JSON.parse(CLAIM_SPEC) });
  const { resourceVersion, ownerReferences: [owner] = [] } = claim.metadata;
  if (owner?.kind !== 'AgentConfig') return;
  // Once the plugins are installed, the manager makes their AgentConfig an owner of the claim. It goes on to mark that one
  // ready only when a claim that it controls changes. And it would read the volume on deleting an owner, so none stays.
  const config = await call('GET', '/apis/getporter.org/v1/namespaces/' + namespace + '/agentconfigs/' + owner.name);
  const waiting = config?.status?.phase === 'Succeeded' && !config.status.ready;
  const ownerReferences = [...(waiting && !owner.controller ? [{ ...owner, controller: true }] : []), ...claim.metadata.ownerReferences.slice(1)];
  return call('PATCH', claims + '/' + name, { metadata: { resourceVersion, ownerReferences } });
}

if (process.argv[2] === 'once') await tend();
else for (process.on('SIGTERM', () => process.exit()); ; await setTimeout(3000)) await tend().catch((error) => console.error(error.message));
`;

/** The text that the manager hashes to tell one set of plugins from another. */
function pluginsKey(site: Site): string {
  const plain = (url?: string): string | undefined =>
    url?.replace(/^[a-z][a-z0-9+.-]*:\/\//i, '').replace(/[^\w.-]+/g, '_');
  const parts = pluginsOf(site).flatMap(([name, { feedUrl, url, mirror, version }]) => [
    name,
    plain(feedUrl),
    plain(url),
    plain(mirror),
    version,
  ]);
  return parts.filter(Boolean).join('_');
}

/** Makes the script's ConfigMap, and gives what the manager's pod needs to run it. */
export function addPluginClaim(
  scope: Construct,
  namespace: string,
  site: Site,
  image: string,
): Pick<k8s.PodSpec, 'initContainers' | 'volumes'> {
  const name = `${NAME}-${CONTAINER}`;
  new k8s.KubeConfigMap(scope, 'PluginClaim', { metadata: { name, namespace }, data: { 'claim.mjs': SCRIPT } });
  const { storageClassName, volumeSize } = site.agentConfig;
  const spec = { accessModes: ['ReadWriteOnce'], storageClassName, resources: { requests: { storage: volumeSize } } };
  const command = ['node', `${FOLDER}/claim.mjs`];
  const container: k8s.Container = {
    name: CONTAINER,
    image,
    command,
    env: [
      {
        name: 'CLAIM_NAMESPACE',
        ...(site.name === namespace
          ? { valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } }
          : { value: site.name }),
      },
      { name: 'CLAIM_SPEC', value: JSON.stringify(spec) },
      { name: 'PLUGINS', value: pluginsKey(site) },
      // Unread: it rolls the pod when the script changes.
      { name: 'SCRIPT_CHECKSUM', value: `sha256-${createHash('sha256').update(SCRIPT).digest('hex').slice(0, 16)}` },
    ],
    restartPolicy: 'Always',
    // It passes once the claim exists, and the manager starts only then.
    startupProbe: {
      exec: { command: [...command, 'once'] },
      periodSeconds: 2,
      timeoutSeconds: 30,
      failureThreshold: 30,
    },
    resources: {
      requests: { cpu: k8s.Quantity.fromString('5m'), memory: k8s.Quantity.fromString('48Mi') },
      limits: { memory: k8s.Quantity.fromString('192Mi') },
    },
    // The image's own user is root.
    securityContext: { ...RESTRICTED_CONTAINER, runAsUser: 65532 },
    volumeMounts: [{ name: CONTAINER, mountPath: FOLDER, readOnly: true }],
  };
  return { initContainers: [container], volumes: [{ name: CONTAINER, configMap: { name } }] };
}
