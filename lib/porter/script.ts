/** Runs a Node.js script of ours in the manager's pod. Its text passes through Helm and Flux, so it has no dollar sign and no double brace. */
import { createHash } from 'node:crypto';
import { k8s } from 'cdk8s-plus-28';
import type { Construct } from 'constructs';
import { RESTRICTED_CONTAINER } from './restricted';
import { NAME } from './upstream';

/** The watch proxy's image, so that nothing more is pulled. */
export const NODE_IMAGE = 'docker.io/library/node:24.21.0-alpine3.24';

/** Each script has this after it. */
const API_CLIENT = String.raw`
// Calls the API server as the pod's account. It gives nothing where a read finds no object, or a write meets a conflict.
async function call(method, path, body) {
  const [fs, https, { json }] = await Promise.all([import('node:fs'), import('node:https'), import('node:stream/consumers')]);
  const read = (file) => fs.readFileSync('/var/run/secrets/kubernetes.io/serviceaccount/' + file, 'utf8').trim();
  const headers = { authorization: 'Bearer ' + read('token'), 'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json' };
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
  const options = { host, port, method, path, headers, ca: read('ca.crt'), signal: AbortSignal.timeout(20000) };
  const response = await new Promise((done, fail) => https.request(options, done).on('error', fail).end(JSON.stringify(body)));
  if (response.statusCode === 409 || (response.statusCode === 404 && method === 'GET')) return void response.resume();
  const answer = await json(response);
  if (response.statusCode >= 300) throw new Error(answer.message);
  return answer;
}
`;

export interface Script {
  /** The name of its container and of its volume. */
  readonly name: string;
  readonly text: string;
  readonly env: readonly k8s.EnvVar[];
  /** Whether it runs beside the manager, which starts once the script has succeeded with the argument `probe`. Otherwise it runs to its end first. */
  readonly isSidecar?: boolean;
  /** More ConfigMaps to mount, by their folder. */
  readonly configMaps?: Readonly<Record<string, string>>;
}

/** A variable that holds a namespace. The pod's own is not spelled out, so that it follows a chart or an overlay. */
export function namespaceVariable(name: string, value: string, own: string): k8s.EnvVar {
  return value === own ? { name, valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } } : { name, value };
}

/** Makes the scripts' ConfigMaps, and gives what the manager's pod needs to run them, in this order. */
export function addScripts(
  scope: Construct,
  namespace: string,
  scripts: readonly Script[],
  image: string,
): Pick<k8s.PodSpec, 'initContainers' | 'volumes'> {
  const parts = scripts.map((script) => addScript(scope, namespace, script, image));
  if (parts.length === 0) return {};
  return { initContainers: parts.map(({ container }) => container), volumes: parts.flatMap(({ volumes }) => volumes) };
}

function addScript(
  scope: Construct,
  namespace: string,
  { name, text, env, isSidecar, configMaps }: Script,
  image: string,
): { container: k8s.Container; volumes: k8s.Volume[] } {
  const data = { 'main.mjs': text + API_CLIENT };
  new k8s.KubeConfigMap(scope, `Script:${name}`, { metadata: { name: `${NAME}-${name}`, namespace }, data });
  const folders = Object.entries({ [name]: `${NAME}-${name}`, ...configMaps });
  const command = ['node', `/etc/${name}/main.mjs`];
  const checksum = createHash('sha256').update(data['main.mjs']).digest('hex').slice(0, 16);
  const startupProbe = {
    exec: { command: [...command, 'probe'] },
    periodSeconds: 2,
    timeoutSeconds: 30,
    failureThreshold: 30,
  };
  const container: k8s.Container = {
    name,
    image,
    command,
    // The checksum is unread: it rolls the pod when the script changes.
    env: [...env, { name: 'SCRIPT_CHECKSUM', value: `sha256-${checksum}` }],
    ...(isSidecar ? { restartPolicy: 'Always', startupProbe } : { terminationMessagePolicy: 'FallbackToLogsOnError' }),
    resources: {
      requests: { cpu: k8s.Quantity.fromString('5m'), memory: k8s.Quantity.fromString('48Mi') },
      limits: { memory: k8s.Quantity.fromString('192Mi') },
    },
    // The image's own user is root.
    securityContext: { ...RESTRICTED_CONTAINER, runAsUser: 65532 },
    volumeMounts: folders.map(([folder]) => ({ name: folder, mountPath: `/etc/${folder}`, readOnly: true })),
  };
  return { container, volumes: folders.map(([folder, source]) => ({ name: folder, configMap: { name: source } })) };
}
