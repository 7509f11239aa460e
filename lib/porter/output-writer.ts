/**
 * Outputs in cluster scope. The manager knows one server, and a server reads one namespace's Secrets and one store. So this
 * sidecar takes the manager's call, and passes it to the server of the namespace that it names.
 *
 * It writes the InstallationOutput itself, in that namespace, and gives the manager no values. The call names the
 * Installation's `spec.namespace`, which its author chooses, and the manager would write the answer wherever the Installation
 * is. The manager also has one worker, sets no deadline and never repeats a call, so it must not wait for a server.
 */
import { namespaceVariable, type Script } from './script';
import { GRPC_PORT, GRPC_SERVICE } from './upstream';

const TEXT = String.raw`// Takes the calls of Porter's manager for outputs, asks the server of the namespace, and writes the InstallationOutput there.
import { once } from 'node:events';
import { connect, createServer } from 'node:http2';
import { buffer } from 'node:stream/consumers';

const { OWN_NAMESPACE, SIDECAR_PORT, SERVED = '' } = process.env;
const METHOD = '/porter.v1alpha1.Porter/ListInstallationLatestOutputs';
const [FIRST_DELAY, LONGEST_DELAY] = [2000, 60000];
const [queues, queued, retries] = [new Map(), new Set(), new Map()];

// The values of a protobuf message, as a list for each field number.
function fieldsOf(bytes = []) {
  const fields = {};
  let at = 0;
  const number = (byte = bytes.readUInt8(at++)) => (byte < 128 ? byte : byte - 128 + 128 * number());
  const take = (size) => bytes.subarray(at, (at += size));
  while (at < bytes.length) {
    const tag = number();
    const type = tag & 7;
    (fields[tag >> 3] ??= []).push(type === 0 ? number() : take(type === 2 ? number() : type === 1 ? 8 : 4));
  }
  return fields;
}
const messageOf = (frame) => fieldsOf(frame.subarray(5));
const textOf = (values) => String(values?.at(-1) ?? '');

function serverOf(namespace) {
  const hasOwn = SERVED.split(' ').includes(namespace);
  if (!hasOwn && SIDECAR_PORT) return '127.0.0.1:' + SIDECAR_PORT;
  return '${GRPC_SERVICE}.' + (hasOwn ? namespace : OWN_NAMESPACE) + '.svc:${GRPC_PORT}';
}

async function fetchOutputs(server, frame) {
  const session = connect('http://' + server).on('error', () => undefined);
  try {
    await once(session, 'connect', { signal: AbortSignal.timeout(5000) });
    const headers = { ':method': 'POST', ':path': METHOD, 'content-type': 'application/grpc', te: 'trailers' };
    const stream = session.request(headers, { signal: AbortSignal.timeout(45000) }).end(frame);
    const said = {};
    for (const part of ['response', 'trailers']) stream.on(part, (more) => Object.assign(said, more));
    const answer = await buffer(stream);
    if (said['grpc-status'] !== '0') throw new Error(said['grpc-message'] ?? 'no answer');
    return (messageOf(answer)[1] ?? []).map(fieldsOf).map((output) => ({
      name: textOf(output[1]),
      type: textOf(output[2]),
      sensitive: Boolean(output[3]?.at(-1)),
      value: textOf(fieldsOf(output[4]?.at(-1))[3]),
    }));
  } catch (error) {
    throw new Error('the server ' + server + ' gave no outputs: ' + (error.name === 'AbortError' ? 'it did not answer in time' : error.message));
  } finally {
    session.destroy();
  }
}

function report(owner, namespace, type, message) {
  console.log(namespace + '/' + owner.name + ': ' + message);
  const now = new Date().toISOString();
  const event = { type, reason: 'CreatingInstallationOutputs', message, firstTimestamp: now, lastTimestamp: now, source: { component: 'output-writer' } };
  return call('POST', '/api/v1/namespaces/' + namespace + '/events', { ...event, involvedObject: { ...owner, namespace }, metadata: { generateName: 'outputs-' } });
}

async function deliver({ namespace, name, frame, delay }) {
  const base = '/apis/getporter.org/v1/namespaces/' + namespace;
  const { items } = await call('GET', base + '/installations');
  const named = items.filter(({ spec }) => spec.name === name && spec.namespace === namespace);
  if (named.length === 0) console.log(namespace + '/' + name + ': an Installation gets outputs only if its spec.namespace is its own namespace');
  const { apiVersion, kind, metadata } = named.find(({ status }) => status?.phase === 'Succeeded') ?? {};
  if (!metadata) return;
  const owner = { apiVersion, kind, name: metadata.name, uid: metadata.uid };
  try {
    const outputs = await fetchOutputs(serverOf(namespace), frame);
    if (outputs.length === 0) return;
    const condition = { type: 'InstallationOutputSucceeded', status: 'True', reason: 'InstallationOutputCreatedSuccess', message: '', lastTransitionTime: new Date().toISOString() };
    const status = { phase: 'Succeeded', conditions: [condition], outputs, outputNames: outputs.map((one) => one.name).join() };
    await call('POST', base + '/installationoutputs', { apiVersion, kind: 'InstallationOutput', metadata: { name, ownerReferences: [owner] }, spec: { name, namespace } });
    await call('PATCH', base + '/installationoutputs/' + name + '/status', { status });
    const annotations = { 'getporter.org/installationoutput': 'true' };
    await call('PATCH', base + '/installations/' + owner.name, { metadata: { annotations } });
    await report(owner, namespace, 'Normal', 'created installation outputs for ' + owner.name);
  } catch (error) {
    if (delay === FIRST_DELAY) await report(owner, namespace, 'Warning', error.message + '. It will be asked again.');
    throw error;
  }
}

// Each namespace has a queue of its own, and a call that fails joins it again.
function enqueue(request) {
  const key = request.namespace + '/' + request.name;
  if (queued.has(key)) return;
  queued.add(key);
  const run = () => {
    queued.delete(key);
    clearTimeout(retries.get(key));
    return deliver(request).catch((error) => {
      console.error(key + ': ' + error.message);
      retries.set(key, setTimeout(enqueue, request.delay, { ...request, delay: Math.min(2 * request.delay, LONGEST_DELAY) }));
    });
  };
  queues.set(request.namespace, (queues.get(request.namespace) ?? Promise.resolve()).then(run));
}

async function take(stream, headers) {
  const frame = await buffer(stream.on('error', () => undefined).iterator({ destroyOnReturn: false }));
  const { 1: names, 2: namespaces } = messageOf(frame);
  const [name, namespace] = [textOf(names), textOf(namespaces)];
  if (headers[':path'] === METHOD && namespace && !/[^a-z0-9-]/.test(namespace)) enqueue({ name, namespace, frame, delay: FIRST_DELAY });
  const status = { 'grpc-status': '9', 'grpc-message': 'the container output-writer writes the InstallationOutput' };
  stream.respond({ 'content-type': 'application/grpc', ...status }, { endStream: true });
}

process.on('SIGTERM', () => process.exit());
if (process.argv[2] === 'probe') await once(connect('http://127.0.0.1:${GRPC_PORT}'), 'connect').then(() => process.exit());
createServer().on('stream', (stream, headers) => take(stream, headers).catch(() => stream.destroy())).listen(${GRPC_PORT}, '127.0.0.1');
`;

/**
 * @param served the other namespaces that have a server. The operator's own server answers for the rest.
 * @param sidecarPort the port of the operator's own server, if that is in the same pod
 */
export function outputWriter(namespace: string, served: readonly string[], sidecarPort: number | undefined): Script {
  const env = [
    sidecarPort
      ? { name: 'SIDECAR_PORT', value: String(sidecarPort) }
      : namespaceVariable('OWN_NAMESPACE', namespace, namespace),
    ...(served.length > 0 ? [{ name: 'SERVED', value: served.join(' ') }] : []),
  ];
  return { name: 'output-writer', text: TEXT, env, isSidecar: true };
}
