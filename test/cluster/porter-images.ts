/** Porter's images, laid out as its Dockerfiles do, from the programs that the environment names; and a bundle and a plugin's host. */
import { createReadStream, readFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { createServer as createTlsServer } from 'node:tls';
import { containerOf, MANAGER, porter } from '../porter/fixtures';
import { describeNode, NODE_ADDRESS, NODE_JS, type NodeCluster } from '../support/node';
import { pushImage, pushManifest } from '../support/registry';

const VARIABLES = {
  manager: 'OPSYNTH_PORTER_MANAGER',
  porter: 'OPSYNTH_PORTER',
  server: 'OPSYNTH_PORTER_SERVER',
  agent: 'OPSYNTH_PORTER_AGENT',
  plugin: 'OPSYNTH_PORTER_KUBERNETES_PLUGIN',
  mongod: 'OPSYNTH_MONGOD',
};
const program = (name: keyof typeof VARIABLES) => process.env[VARIABLES[name]];

/** `describe`, skipped with a message without Porter's programs. */
export function describePorter() {
  const unset = Object.values(VARIABLES).filter((name) => !process.env[name]);
  if (unset.length === 0) return describeNode();
  process.stderr.write(`Skipping the tests of Porter's programs: ${unset.join(', ')} not set.\n`);
  return describe.skip;
}

/** Porter refuses a registry without TLS. */
const REGISTRY = `${NODE_ADDRESS}:5443`;
/** Each run says in its log which action it was. Its outputs name its namespace, and `password` is sensitive. */
export const BUNDLE = `${REGISTRY}/hello`;
const RUN = `#!/bin/sh
namespace=$(sed -n 's/^search \\([^.]*\\).*/\\1/p' /etc/resolv.conf)
echo "ran $CNAB_ACTION"
echo -n "hello from $namespace" > /cnab/app/outputs/greeting
echo -n "secret of $namespace" > /cnab/app/outputs/password`;

export const outputsOf = (namespace: string) => [
  { name: 'greeting', type: 'string', sensitive: false, value: `hello from ${namespace}` },
  { name: 'password', type: 'string', sensitive: true, value: `secret of ${namespace}` },
];

const MIRROR = `http://${NODE_ADDRESS}:8000`;
/** It has the plugin come from this test, since nothing can reach cdn.porter.sh. */
export const agentConfig = {
  pluginConfigFile: { schemaVersion: '1.0.0', plugins: { kubernetes: { version: 'v1.0.4', mirror: MIRROR } } },
};

/** Serves the images, the bundle and the plugin to the tests of the enclosing `describe`. */
export function usePorterImages(cluster: NodeCluster) {
  const plugins = createHttpServer(({ url }, response) => {
    if (url !== '/plugins/kubernetes/v1.0.4/kubernetes-linux-amd64') response.writeHead(404).end();
    else pipeline(createReadStream(program('plugin')), response, () => undefined);
  });
  const front = createTlsServer((client) => {
    pipeline(client, connect(Number(cluster.registry.split(':')[1]), '127.0.0.1'), client, () => undefined);
  });
  beforeAll(async () => {
    front.setSecureContext({ cert: readFileSync(cluster.caFile), key: readFileSync(cluster.keyFile) });
    await Promise.all([cluster.serve(plugins, 8000), cluster.serve(front, 5443)]);
    await pushImages(cluster);
    await pushBundle(cluster);
  });
  afterAll(() => [plugins, front].forEach((server) => server.close()));
}

async function pushImages(cluster: NodeCluster) {
  const output = porter({ scope: 'namespaced' });
  const imageOf = (container: string) => containerOf(output.one('Deployment', MANAGER), container).image;
  const { porterRepository, porterVersion } = output.one('AgentConfig').spec;
  const home = (name: 'porter' | 'server') => ({
    programs: { '/app/.porter/porter': program(name), '/app/.porter/agent': program('agent') },
    files: { '/etc/ssl/certs/ca-certificates.crt': readFileSync(cluster.caFile), '/tmp/.keep': '' },
    owner: '65532:0',
    mode: '770',
    user: '65532',
    workdir: '/app',
    env: { PORTER_HOME: '/app/.porter' },
    entrypoint: ['/app/.porter/agent'],
  });
  const manager = { programs: { '/app/manager': program('manager') }, user: '65532', workdir: '/app' };
  const images = {
    [imageOf('manager')]: manager,
    [imageOf('grpc-server')]: home('server'),
    [`${porterRepository}:${porterVersion}`]: home('porter'),
    [containerOf(output.one('StatefulSet'), 'mongodb').image]: { programs: { '/usr/bin/mongod': program('mongod') } },
    [imageOf('watch-proxy')]: NODE_JS,
    // What upstream's manifest calls the manager's image, before its installer replaces the name.
    'manager:latest': manager,
  };
  for (const [reference, image] of Object.entries(images)) await cluster.pushImage(reference, image);
}

/** As Porter publishes one: an index of the bundle.json and the image. */
async function pushBundle(cluster: NodeCluster) {
  const repository = `${cluster.registry}/hello`;
  const files = { '/cnab/app/run': RUN };
  const { layers: _layers, ...image } = await cluster.pushImage(`${BUNDLE}:image`, { shell: true, files, mode: '755' });
  const output = (name: string) => ({ definition: name, path: `/cnab/app/outputs/${name}` });
  const bundle = {
    schemaVersion: '1.2.0',
    name: 'hello',
    version: '0.1.0',
    invocationImages: [{ imageType: 'docker', image: `${BUNDLE}:image`, contentDigest: image.digest }],
    definitions: {
      size: { type: 'integer', default: 1 },
      greeting: { type: 'string' },
      password: { type: 'string', writeOnly: true },
    },
    parameters: { size: { definition: 'size', destination: { env: 'SIZE' } } },
    outputs: { greeting: output('greeting'), password: output('password') },
  };
  const { layers } = await pushImage(`${repository}:blob`, [Buffer.from(JSON.stringify(bundle))]);
  const config = await pushManifest(`${repository}:config`, {
    mediaType: image.mediaType,
    config: { ...layers[0], mediaType: 'application/vnd.cnab.config.v1+json' },
    layers: [],
  });
  const typed = (descriptor: object, type: string) => ({
    ...descriptor,
    annotations: { 'io.cnab.manifest.type': type },
  });
  await pushManifest(`${repository}:v0.1.0`, {
    mediaType: 'application/vnd.oci.image.index.v1+json',
    manifests: [typed(config, 'config'), typed(image, 'invocation')],
  });
}
