/** Projects that push to a registry on loopback, and crane to read back what they pushed. */
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { parseYaml } from '../../lib/base/yaml/read';
import { build } from '../../lib/build/build';
import { planPush } from '../../lib/commands/push/push';
import { releaseFromFlags } from '../../lib/config/release-values';
import { Report } from '../../lib/diagnostics/report';
import { readTree, scratch, writeFiles } from '../support/files';
import { WIDGET } from '../support/operators';
import { pushImage, pushManifest, sha256Of, startHttp, tarOf } from '../support/registry';
import { ROOT, run, runOk, tool } from '../support/tools';

export const crane = (...args: string[]) => runOk(tool('crane'), args).trim();
export const manifestOf = (image: string) => JSON.parse(crane('manifest', image));
export const exists = (image: string) => run(tool('crane'), ['digest', image]).status === 0;

/** The file system that a container of the image would have, in a new folder. */
export function exported(image: string, platform = 'linux/amd64') {
  const [archive, folder] = [join(scratch(), 'image.tar'), scratch()];
  crane('export', '--platform', platform, image, archive);
  runOk('tar', ['-xf', archive, '-C', folder]);
  return folder;
}

export const blobsOf = (image: string): any[] =>
  Object.entries(readTree(join(exported(image), 'configs'))).flatMap(([path, text]) =>
    Array.from(parseYaml(text, path), ({ value }) => value),
  );

export const PLATFORMS = [
  { os: 'linux', architecture: 'amd64' },
  { os: 'linux', architecture: 'arm', variant: 'v7' },
];

/** One platform of an image that is shaped like opm's: Docker's media types, a user and a history. */
export function pushBasePlatform(image: string, platform: object, files: object = {}, labels: object = {}) {
  const layer = tarOf({ 'bin/opm': JSON.stringify(platform), ...files });
  const config = {
    ...platform,
    config: { User: '1001', Entrypoint: ['/bin/opm'], Labels: labels },
    rootfs: { type: 'layers', diff_ids: [sha256Of(layer)] },
    history: [{ created_by: 'COPY opm' }],
  };
  return pushImage(image, [gzipSync(layer)], { docker: true, config });
}

/** An index of PLATFORMS, with an attestation as buildx adds one. */
export async function pushBase(host: string) {
  const image = `${host}/base/opm:v1`;
  const manifests = [];
  for (const platform of [...PLATFORMS, { os: 'unknown', architecture: 'unknown' }]) {
    const { mediaType, digest, size } = await pushBasePlatform(`${image}-${platform.architecture}`, platform);
    manifests.push({ mediaType, digest, size, platform });
  }
  await pushManifest(image, { mediaType: 'application/vnd.docker.distribution.manifest.list.v2+json', manifests });
  return image;
}

let count = 0;

/** The example operator, with repositories of its own on `host`. `previous` is the catalog that it pushes. */
export function project(host: string, catalogBaseImage: string, { helm = {}, olm = {}, ...rest }: any = {}) {
  const repository = `${host}/team${++count}`;
  const catalog = `${repository}/widget-catalog`;
  const cwd = scratch({ 'install.yaml': readFileSync(WIDGET) });
  const configFile = join(cwd, 'opsynth.yaml');
  const config: any = {
    name: 'widget',
    source: './install.yaml',
    ...rest,
    outputs: {
      helm: helm ? { repository: `oci://${repository}/charts`, ...helm } : undefined,
      olm: olm
        ? { imageRepository: repository, catalogBaseImage, previous: `oci://${catalog}:latest`, ...olm }
        : undefined,
    },
  };
  const save = () => writeFiles(cwd, { 'opsynth.yaml': JSON.stringify(config) });
  save();
  const self = {
    cwd,
    config,
    save,
    repository,
    catalog,
    chart: `${repository}/charts/widget`,
    bundle: `${repository}/widget-bundle`,
    dist: (...parts: string[]) => join(cwd, 'dist', ...parts),
    async build(version?: string, ...images: string[]) {
      save();
      await build({ configFile, release: releaseFromFlags(version, images) }, new Report());
      return self;
    },
    plan: (options = {}) => planPush({ configFile, ...options }, new Report()),
    /** Gives the digest of each tag that it wrote, by its name below the repository. */
    async push(options = {}) {
      const plan = await self.plan(options);
      expect(plan.drift).toEqual([]);
      for (const step of plan.steps) await plan.take(step);
      const written = plan.steps.filter(({ image }) => image);
      return Object.fromEntries(written.map(({ name, digest }) => [name.slice(repository.length + 1), digest]));
    },
    /** The compiled command. It does not block, so that a server in this process can answer it. */
    command: (...args: string[]) =>
      new Promise<{ status: number; stdout: string; stderr: string }>((done) =>
        execFile(
          process.execPath,
          [join(ROOT, 'bin/opsynth.js'), ...args],
          { cwd, env: process.env },
          (error, stdout, stderr) => done({ status: Number(error?.code ?? 0), stdout, stderr }),
        ),
      ),
  };
  return self;
}

/** Passes every request on to a registry, and records the writes. `gate.fault` returns something truthy when it has replied itself. */
export async function startGate(registryHost: string) {
  const state = { writes: [] as string[], fault: undefined };
  const http = await startHttp((incoming, response) => {
    const { method, url, headers } = incoming;
    if (!['GET', 'HEAD'].includes(method)) state.writes.push(`${method} ${url}`);
    if (state.fault?.(`${method} ${url}`, response)) return incoming.resume();
    const onward = request(`http://${registryHost}${url}`, { method, headers, agent: false }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    return incoming.pipe(onward.on('error', () => response.destroy()));
  });
  return Object.assign(state, http);
}
