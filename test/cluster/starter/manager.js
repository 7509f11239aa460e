/** A manager for the operator of `init --cdk8s --new kiln`. It reads its settings where controller-runtime does. */
/* global Buffer, setTimeout */
const { once } = require('node:events');
const { readFileSync } = require('node:fs');
const http = require('node:http');
const http2 = require('node:http2');
const https = require('node:https');
const { createInterface } = require('node:readline');
const { buffer, json } = require('node:stream/consumers');

const { API_ADDRESS, API_CA, HOSTNAME, KUBECONFIG, WATCH_NAMESPACE } = process.env;
const KILNS = '/apis/kiln.example.com/v1alpha1';
const ofAccount = (name) => readFileSync(`/var/run/secrets/kubernetes.io/serviceaccount/${name}`, 'utf8');
const ofWebhook = (name) => readFileSync(`/tmp/k8s-webhook-server/serving-certs/${name}`);
const server = KUBECONFIG
  ? /server: "?([^"\s]+)/.exec(readFileSync(KUBECONFIG, 'utf8'))[1]
  : `https://${process.env.KUBERNETES_SERVICE_HOST}:${process.env.KUBERNETES_SERVICE_PORT}`;

async function send(method, path, body) {
  const headers = { 'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json' };
  if (!KUBECONFIG) headers.authorization = `Bearer ${ofAccount('token')}`;
  const call = (KUBECONFIG ? http : https).request(server + path, { method, headers, ca: ofAccount('ca.crt') });
  const [response] = await once(call.end(JSON.stringify(body)), 'response');
  if (method !== 'GET') response.resume();
  if (response.statusCode >= 300 && response.statusCode !== 409) throw new Error(`${response.statusCode} for ${path}`);
  return response;
}

/** A unary gRPC call with an empty request. The answer has one short string. */
async function askApi() {
  const session = http2.connect(`https://${API_ADDRESS}`, { ca: readFileSync(API_CA) });
  session.on('error', () => {}).setTimeout(3000, () => session.destroy(new Error('the gRPC server does not answer')));
  try {
    const headers = {
      ':method': 'POST',
      ':path': '/kiln.Api/Config',
      'content-type': 'application/grpc',
      te: 'trailers',
    };
    const call = session.request(headers).end(Buffer.alloc(5));
    const [frame, [trailers]] = await Promise.all([buffer(call), once(call, 'trailers')]);
    if (trailers['grpc-status'] !== '0') throw new Error(`gRPC status ${trailers['grpc-status']}`);
    return String(frame.subarray(7));
  } finally {
    session.close();
  }
}

async function reconcile({ metadata: { namespace, name, generation }, status }) {
  if (status?.conditions[0].observedGeneration === generation) return;
  const path = `${KILNS}/namespaces/${namespace}/kilns/${name}`;
  const condition = {
    type: 'Ready',
    status: 'True',
    reason: 'Answered',
    message: `${ofAccount('namespace')} read ${await askApi()}`,
    observedGeneration: generation,
    lastTransitionTime: new Date().toISOString(),
  };
  await send('PATCH', path, { metadata: { finalizers: ['example.com/cool-down'] } });
  const event = { metadata: { generateName: name }, involvedObject: { namespace, name }, reason: 'Answered' };
  await send('POST', `/api/v1/namespaces/${namespace}/events`, event);
  await send('PATCH', `${path}/status`, { status: { conditions: [condition] } });
}

async function watch() {
  const lease = { metadata: { name: 'kiln' }, spec: { holderIdentity: HOSTNAME } };
  await send('POST', `/apis/coordination.k8s.io/v1/namespaces/${ofAccount('namespace')}/leases`, lease);
  // With no resourceVersion, the API server waits for its cache to catch up, which an old etcd never tells it to.
  const query = 'watch=1&resourceVersion=0';
  const input = await send('GET', `${KILNS}${WATCH_NAMESPACE ? `/namespaces/${WATCH_NAMESPACE}` : ''}/kilns?${query}`);
  try {
    for await (const line of createInterface({ input })) await reconcile(JSON.parse(line).object);
  } finally {
    input.destroy();
  }
}

function keepWatching() {
  watch()
    .catch((error) => console.error(error.message))
    .then(() => setTimeout(keepWatching, 500));
}

https
  .createServer({ cert: ofWebhook('tls.crt'), key: ofWebhook('tls.key') }, async (incoming, outgoing) => {
    const { apiVersion, kind, request } = await json(incoming);
    const allowed = incoming.url.startsWith('/validate?') && request.object.spec.size <= 100;
    const response = { uid: request.uid, allowed, status: { message: `too large for ${ofAccount('namespace')}` } };
    outgoing.setHeader('content-type', 'application/json').end(JSON.stringify({ apiVersion, kind, response }));
  })
  .listen(9443);
http
  .createServer(({ url }, out) => out.writeHead(['/healthz', '/readyz'].includes(url) ? 200 : 404).end())
  .listen(8081);
process.on('SIGTERM', () => process.exit());
keepWatching();
