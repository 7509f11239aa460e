/**
 * Marks a pod ready once the Secrets that it needs exist, and the object at the path in its annotation 'waits-for'.
 * Behind each Service of a ready pod, it serves the certificate that the pod mounts, and answers as a webhook that
 * allows everything. A Job's pod succeeds at once, and its image is added to the ConfigMap 'finished'. Claims are bound.
 */
/* global fetch, Buffer */
const { once } = require('node:events');
const { createServer } = require('node:https');
const { json } = require('node:stream/consumers');
const { setTimeout: sleep } = require('node:timers/promises');

const { API_URL, API_TOKEN, OPSYNTH_POD_ADDRESS: ADDRESS } = process.env;
const servers = new Map();
const published = new Map();

async function api(method, path, body, type = 'application/json') {
  const headers = { authorization: `Bearer ${API_TOKEN}`, 'content-type': type };
  return (await fetch(API_URL + path, { method, headers, body: body && JSON.stringify(body) })).json();
}

const named = (objects, namespace, name) =>
  objects.find(({ metadata }) => metadata.namespace === namespace && metadata.name === name);

function canRun({ metadata: { namespace }, spec }, { secrets, configmaps }) {
  const crashing = named(configmaps, 'kube-system', 'crashing')?.data?.images.split(' ') ?? [];
  const has = (objects, source) =>
    !source || source.optional || named(objects, namespace, source.secretName ?? source.name);
  const sources = [
    ...(spec.volumes ?? []),
    ...spec.containers.flatMap(({ env = [], envFrom = [] }) => [
      ...envFrom,
      ...env.map(({ valueFrom = {} }) => valueFrom),
    ]),
  ];
  return (
    !spec.containers.some(({ image }) => crashing.includes(image)) &&
    sources.every((one) => has(secrets, one.secret ?? one.secretRef ?? one.secretKeyRef))
  );
}

async function report({ metadata: { namespace, name }, status: old }, ready) {
  const status = ready ? 'True' : 'False';
  if (old.conditions?.find(({ type }) => type === 'Ready')?.status === status) return;
  const conditions = [{ type: 'Ready', status, lastTransitionTime: new Date().toISOString() }];
  await setStatus(`/api/v1/namespaces/${namespace}/pods/${name}`, { phase: 'Running', conditions });
}

async function finish({ metadata: { namespace, name }, spec, status }) {
  if (status.phase === 'Succeeded') return;
  const path = `/api/v1/namespaces/${namespace}/configmaps/finished`;
  const images = [(await api('GET', path)).data?.images ?? [], spec.containers[0].image].flat().join(' ');
  const list = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'finished' }, data: { images } };
  await api('PATCH', `${path}?fieldManager=node`, list, 'application/apply-patch+yaml');
  await setStatus(`/api/v1/namespaces/${namespace}/pods/${name}`, { phase: 'Succeeded' });
}

function setStatus(path, status) {
  return api('PATCH', `${path}/status`, { status }, 'application/merge-patch+json');
}

async function answer(call, response) {
  const { apiVersion, kind, request } = await json(call);
  const convertedObjects = request.objects?.map((object) => ({ ...object, apiVersion: request.desiredAPIVersion }));
  const result = convertedObjects ? { convertedObjects, result: { status: 'Success' } } : { allowed: true };
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ apiVersion, kind, response: { uid: request.uid, ...result } }));
}

/** The port that serves a Secret's certificate. */
async function portOf({ data }) {
  if (!servers.has(data['tls.crt'])) {
    const [cert, key] = ['tls.crt', 'tls.key'].map((name) => Buffer.from(data[name], 'base64'));
    const server = createServer({ cert, key }, (call, response) =>
      answer(call, response).catch(() => response.writeHead(400).end()),
    );
    await once(server.listen(0, ADDRESS), 'listening');
    servers.set(data['tls.crt'], server.address().port);
  }
  return servers.get(data['tls.crt']);
}

/** The Secret where controller-runtime looks for a webhook's certificate, else the first that has a key. */
function certificateOf({ metadata, spec: { containers, volumes = [] } }, secrets) {
  const usual = containers
    .flatMap(({ volumeMounts = [] }) => volumeMounts)
    .find(({ mountPath }) => mountPath.includes('k8s-webhook-server'));
  return volumes
    .filter(({ name }) => !usual || name === usual.name)
    .map(({ secret }) => named(secrets, metadata.namespace, secret?.secretName))
    .find((secret) => secret?.data?.['tls.key']);
}

async function publish({ metadata: { namespace, name, uid }, spec }, running, secrets) {
  const pod = running.find(
    ({ metadata }) =>
      metadata.namespace === namespace &&
      Object.entries(spec.selector).every(([key, value]) => metadata.labels?.[key] === value),
  );
  const certificate = pod && certificateOf(pod, secrets);
  const port = certificate && (await portOf(certificate));
  if (published.get(uid) === port) return;
  const slice = {
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: { name, labels: { 'kubernetes.io/service-name': name } },
    addressType: 'IPv4',
    endpoints: port ? [{ addresses: [ADDRESS], conditions: { ready: true } }] : [],
    ports: port ? spec.ports.map((one) => ({ name: one.name ?? '', port })) : [],
  };
  const path = `/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices/${name}?fieldManager=node&force=true`;
  if ((await api('PATCH', path, slice, 'application/apply-patch+yaml')).kind === slice.kind) published.set(uid, port);
}

async function step() {
  const [pods, services, secrets, configmaps, claims] = await Promise.all(
    ['pods', 'services', 'secrets', 'configmaps', 'persistentvolumeclaims'].map(
      async (resource) => (await api('GET', `/api/v1/${resource}`)).items,
    ),
  );
  const running = [];
  for (const pod of pods.filter((one) => canRun(one, { secrets, configmaps }))) {
    const awaited = pod.metadata.annotations?.['waits-for'];
    if (!awaited || (await api('GET', awaited)).metadata?.uid) running.push(pod);
  }
  for (const service of services.filter(({ spec }) => spec.selector && spec.ports)) {
    await publish(service, running, secrets);
  }
  for (const pod of pods) {
    const isReady = running.includes(pod);
    await (isReady && pod.spec.restartPolicy !== 'Always' ? finish(pod) : report(pod, isReady));
  }
  for (const { metadata } of claims.filter(({ status }) => status.phase !== 'Bound')) {
    await setStatus(`/api/v1/namespaces/${metadata.namespace}/persistentvolumeclaims/${metadata.name}`, {
      phase: 'Bound',
    });
  }
}

void (async () => {
  for (;;) {
    await step()
      .catch(console.error)
      .then(() => sleep(500));
  }
})();
