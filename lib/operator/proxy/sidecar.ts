/** `watch.proxy`: a sidecar that narrows the manager's lists and watches to one namespace. */
import { sha256 } from '../../base/hash';
import { at, clone, ensureList, ensureObject, objectAt, objectsAt, stringAt, type JsonObject } from '../../base/json';
import { toYaml } from '../../base/yaml/write';
import { edited, isKind, type Manifest } from '../../kube/object/manifest';
import { fitName } from '../../kube/object/names';
import { podSpecOf, podTemplateOf } from '../../kube/workloads/pods';
import { portsOfContainer, portsOfPod } from '../../kube/workloads/ports';
import { mainContainerOf, requireManager } from '../pipeline/infer';
import type { Context, Transform } from '../pipeline/rendering';
import { patchesOfManager } from '../stages/pods/manager-patches';
import { ACCOUNT_FOLDER, accountMountsOf, checkLimits, checkOneNamespace } from './limits';
import { PROXY_SCRIPT } from './program-text';

/** The name of the container and of its volume. */
const NAME = 'watch-proxy';
export const PROXY_IMAGE = 'docker.io/library/node:24.21.0-alpine3.24';
const FOLDER = '/etc/watch-proxy';
const KUBECONFIG = `${FOLDER}/kubeconfig`;
const SCRIPT = `${FOLDER}/proxy.mjs`;
/** On the pod, so that a new script or port restarts it. */
const CHECKSUM = 'checksum/watch-proxy';
const FIRST_PORT = 18001;
const NON_ROOT_USER = 65532;

export const withWatchProxy: Transform = (objects, context) => {
  const {
    scope,
    options: { scope: asked, watch = {} },
  } = context;
  if (scope === 'namespaced' && watch.proxy) return withProxy(objects, context);
  // The rest concerns a source that is our own output, and so has the proxy already.
  if (!objects.some(hasProxy)) return objects;
  if (asked === 'cluster' || watch.proxy === false || watch.env !== undefined || watch.arg !== undefined) {
    return withoutProxy(objects);
  }
  checkOneNamespace(context);
  return objects;
};

function hasProxy(object: Manifest): boolean {
  return at(podTemplateOf(object), 'metadata', 'annotations', CHECKSUM) !== undefined;
}

/** Where the source has the proxy already, each part is made anew in the place that it had. */
function withProxy(given: readonly Manifest[], context: Context): readonly Manifest[] {
  const before = requireManager(given, context, 'watch', 'proxy');
  const objects = withoutProxy(given);
  const manager = requireManager(objects, context, 'watch', 'proxy');
  checkLimits(manager, objects, context, NAME);
  const port = freePort(manager, objects, context);
  const data = { kubeconfig: kubeconfigFor(port), 'proxy.mjs': PROXY_SCRIPT };
  const metadata = { name: fitName(`${manager.metadata.name}-${NAME}`, 253), namespace: manager.metadata.namespace };
  const confined = edited(manager, (copy) => {
    const add = (ownerOf: (workload: Manifest) => JsonObject | undefined, key: string, item: JsonObject): void => {
      const list = ensureList(ownerOf(copy)!, key);
      const index = objectsAt(ownerOf(before), key).findIndex(({ name }) => name === item.name);
      list.splice(index === -1 ? list.length : index, 0, item);
    };
    add(podSpecOf, 'initContainers', sidecarFor(manager, port, context));
    add(podSpecOf, 'volumes', { name: NAME, configMap: { name: metadata.name } });
    add(mainContainerOf, 'env', { name: 'KUBECONFIG', value: KUBECONFIG });
    add(mainContainerOf, 'volumeMounts', { name: NAME, mountPath: FOLDER, readOnly: true });
    ensureObject(podTemplateOf(copy)!, 'metadata', 'annotations')[CHECKSUM] =
      `sha256-${sha256(data.kubeconfig + PROXY_SCRIPT).slice(0, 16)}`;
  });
  return [
    ...objects.map((object) => (object === manager ? confined : object)),
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data },
  ];
}

function withoutProxy(objects: readonly Manifest[]): readonly Manifest[] {
  const volumes = objects.filter(hasProxy).flatMap((workload) => objectsAt(podSpecOf(workload), 'volumes'));
  const files = volumes.filter(({ name }) => name === NAME).map((volume) => stringAt(volume, 'configMap', 'name'));
  const remove = (owner: JsonObject, key: string, name: string): void => {
    owner[key] = objectsAt(owner, key).filter((item) => item.name !== name);
    if (at(owner, key, 'length') === 0) delete owner[key];
  };
  const strip = (workload: Manifest): void => {
    const metadata = objectAt(podTemplateOf(workload), 'metadata')!;
    const annotations = objectAt(metadata, 'annotations')!;
    delete annotations[CHECKSUM];
    if (Object.keys(annotations).length === 0) delete metadata.annotations;
    for (const key of ['initContainers', 'volumes']) remove(podSpecOf(workload)!, key, NAME);
    remove(mainContainerOf(workload)!, 'volumeMounts', NAME);
    remove(mainContainerOf(workload)!, 'env', 'KUBECONFIG');
  };
  return objects
    .filter((object) => !isKind(object, 'ConfigMap') || !files.includes(object.metadata.name))
    .map((object) => (hasProxy(object) ? edited(object, strip) : object));
}

/** Pod templates and gRPC servers are applied later, so their ports are read from the options. */
function freePort(manager: Manifest, objects: readonly Manifest[], { options, servers }: Context): number {
  const patches = patchesOfManager(options, manager);
  const taken = new Set([
    ...portsOfPod(manager, objects).map(({ port }) => port),
    ...patches
      .flatMap((patch) => [...objectsAt(patch, 'spec', 'containers'), ...objectsAt(patch, 'spec', 'initContainers')])
      .flatMap(portsOfContainer),
    ...servers.flatMap(({ port, extraPorts = {} }) => [port, ...Object.values(extraPorts)]),
  ]);
  let port = FIRST_PORT;
  while (taken.has(port)) port++;
  return port;
}

/** It names no namespace, so that client libraries take the pod's, as they do with no kubeconfig. */
function kubeconfigFor(port: number): string {
  return toYaml({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: NAME, cluster: { server: `http://127.0.0.1:${port}` } }],
    users: [{ name: NAME, user: {} }],
    contexts: [{ name: NAME, context: { cluster: NAME, user: NAME } }],
    'current-context': NAME,
  });
}

function sidecarFor(manager: Manifest, port: number, { watchNamespaces: [watched], options }: Context): JsonObject {
  const main = mainContainerOf(manager)!;
  const target =
    watched === manager.metadata.namespace
      ? { valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } }
      : { value: watched };
  const apiAddress = objectsAt(main, 'env').filter(
    ({ name }) => name === 'KUBERNETES_SERVICE_HOST' || name === 'KUBERNETES_SERVICE_PORT',
  );
  // A quota on CPU limits refuses a pod in which one container has none.
  const cpuLimit = at(main, 'resources', 'limits', 'cpu') === undefined ? undefined : '500m';
  return clone({
    name: NAME,
    image: options.watch?.proxyImage ?? PROXY_IMAGE,
    command: ['node', '--max-semi-space-size=2', SCRIPT, 'serve', String(port), ACCOUNT_FOLDER],
    env: [{ name: 'WATCH_NAMESPACE', ...target }, ...apiAddress],
    restartPolicy: 'Always',
    // The kubelet's other probes come from outside the pod, and cannot reach loopback.
    startupProbe: {
      exec: { command: ['node', SCRIPT, 'probe', String(port)] },
      periodSeconds: 1,
      timeoutSeconds: 10,
      failureThreshold: 60,
    },
    resources: { requests: { cpu: '10m', memory: '64Mi' }, limits: { cpu: cpuLimit, memory: '192Mi' } },
    securityContext: {
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
      readOnlyRootFilesystem: true,
      runAsNonRoot: true,
      // The image's own user is root. OpenShift gives each pod a user, and refuses one that chooses its own.
      runAsUser:
        at(podSpecOf(manager), 'securityContext', 'runAsUser') || options.certificates === 'openshift'
          ? undefined
          : NON_ROOT_USER,
      seccompProfile: at(podSpecOf(manager), 'securityContext', 'seccompProfile')
        ? undefined
        : { type: 'RuntimeDefault' },
    },
    volumeMounts: [{ name: NAME, mountPath: FOLDER, readOnly: true }, ...accountMountsOf(main)],
  });
}
