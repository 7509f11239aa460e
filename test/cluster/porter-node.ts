/** Stands in for the node and the volume provisioner: it binds claims, runs agents' Jobs with Porter's real programs, and plays the bundles. */
import { mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Cluster } from '../support/cluster';
import { scratch, writeFiles } from '../support/files';
import { LocalPod, type PodOptions } from '../support/pod';
import { pushImage, pushManifest } from '../support/registry';

const VARIABLES = {
  manager: 'OPSYNTH_PORTER_MANAGER',
  porter: 'OPSYNTH_PORTER',
  server: 'OPSYNTH_PORTER_SERVER',
  agent: 'OPSYNTH_PORTER_AGENT',
  plugin: 'OPSYNTH_PORTER_KUBERNETES_PLUGIN',
  mongod: 'OPSYNTH_MONGOD',
};

export const UNSET = Object.values(VARIABLES).filter((name) => !process.env[name]);

export function program(name: keyof typeof VARIABLES) {
  return realpathSync(process.env[VARIABLES[name]]);
}

export const OUTPUTS = { greeting: 'hello', password: 'correct horse' };

/** Publishes a bundle as Porter does: an index of the bundle.json and the image. Its `password` is sensitive. */
export async function pushBundle(repository: string, outputs: string[]) {
  const { layers: _layers, ...image } = await pushImage(`${repository}:image`, [{ 'cnab/app/run': '' }]);
  const bundle = {
    schemaVersion: '1.2.0',
    name: 'hello',
    version: '0.1.0',
    invocationImages: [
      { imageType: 'docker', image: 'example.com/hello-installer:v0.1.0', contentDigest: image.digest },
    ],
    definitions: { greeting: { type: 'string' }, password: { type: 'string', writeOnly: true } },
    outputs: Object.fromEntries(outputs.map((name) => [name, { definition: name, path: `/cnab/app/outputs/${name}` }])),
  };
  const {
    layers: [blob],
  } = await pushImage(`${repository}:blob`, [Buffer.from(JSON.stringify(bundle))]);
  const config = await pushManifest(`${repository}:config`, {
    mediaType: image.mediaType,
    config: { ...blob, mediaType: 'application/vnd.cnab.config.v1+json' },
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

export class Node {
  /** The Jobs of agents that it has run. */
  readonly agents: any[] = [];
  private readonly pods: LocalPod[] = [];
  private readonly seen = new Set<string>();
  private readonly disks = scratch();
  private failure: Error;
  private running = true;
  private loop: Promise<void>;

  /** @param services what pods can reach; more may be added later */
  constructor(
    private readonly cluster: Cluster,
    readonly services: Record<string, number>,
  ) {}

  async get(path: string) {
    if (this.failure) throw this.failure;
    return (await this.cluster.request('GET', path)).body;
  }

  logs() {
    return [this.failure?.message, ...this.pods.map((pod) => pod.logs())].join('\n');
  }

  watch() {
    this.loop = (async () => {
      for (; this.running && !this.failure; await new Promise((done) => setTimeout(done, 300))) {
        for (const claim of (await this.get('/api/v1/persistentvolumeclaims')).items) await this.bind(claim);
        for (const job of (await this.get('/apis/batch/v1/jobs')).items.filter(
          ({ metadata }) => !this.seen.has(metadata.uid),
        )) {
          this.seen.add(job.metadata.uid);
          const run =
            job.metadata.labels['getporter.org/jobType'] === 'porter-agent' ? this.runAgent(job) : this.playBundle(job);
          run.then(() => this.complete(job)).catch((error) => (this.failure ??= error));
        }
      }
    })().catch((error) => void (this.failure ??= error));
  }

  async stop() {
    this.running = false;
    await this.loop;
    await Promise.all(this.pods.map((pod) => pod.stop()));
  }

  /** Starts a pod in a sandbox. Unlike `startPod`, it keeps what is written to a claim for the next pod. */
  async start(workload: any, options: PodOptions) {
    const pod = new LocalPod(this.cluster, workload, { sandbox: true, services: this.services, ...options });
    this.pods.push(pod);
    for (const { name, persistentVolumeClaim } of workload.spec.template.spec.volumes ?? []) {
      if (!persistentVolumeClaim) continue;
      mkdirSync(dirname(pod.volume(name)), { recursive: true });
      symlinkSync(await this.diskOf(workload.metadata.namespace, persistentVolumeClaim.claimName), pod.volume(name));
    }
    await pod.start();
    return pod;
  }

  private async diskOf(namespace: string, name: string) {
    const claim = await this.get(`/api/v1/namespaces/${namespace}/persistentvolumeclaims/${name}`);
    if (!claim.spec) throw new Error(`the pod cannot start: ${claim.message}`);
    const disk = join(this.disks, claim.spec.volumeName ?? `pvc-${claim.metadata.uid}`);
    mkdirSync(disk, { recursive: true });
    return disk;
  }

  private patch(path: string, patch: object) {
    return this.cluster.request('PATCH', path, patch, { 'content-type': 'application/merge-patch+json' });
  }

  /** To the volume that is reserved for it, or else to a new one. As in a cluster, a claim whose volume is given away is lost. */
  private async bind({ metadata: { name, namespace, uid }, spec, status }: any) {
    const path = `/api/v1/namespaces/${namespace}/persistentvolumeclaims/${name}`;
    const volumes = (await this.get('/api/v1/persistentvolumes')).items;
    const reserved = volumes.find(
      ({ spec: { claimRef } }) => claimRef.name === name && claimRef.namespace === namespace,
    );
    if (status.phase === 'Bound' && !reserved) await this.patch(`${path}/status`, { status: { phase: 'Lost' } });
    if (status.phase !== 'Pending') return;
    const volumeName = reserved?.metadata.name ?? `pvc-${uid}`;
    const volume = {
      accessModes: spec.accessModes,
      capacity: spec.resources.requests,
      hostPath: { path: `/${volumeName}` },
      claimRef: { name, namespace },
    };
    if (!reserved) {
      await this.cluster.request('POST', '/api/v1/persistentvolumes', { metadata: { name: volumeName }, spec: volume });
    }
    await this.patch(path, { spec: { volumeName } });
    await this.patch(`${path}/status`, { status: { phase: 'Bound' } });
  }

  private async runAgent(job: any) {
    this.agents.push(job);
    const name = 'porter-agent';
    const pod = await this.start(job, {
      programs: { [name]: program('agent') },
      imageFiles: { [name]: { '/app/.porter/porter': program('porter') } },
      env: { [name]: { PORTER_HOME: '/app/.porter' } },
    });
    const status = await pod.container(name).exited;
    await pod.stop();
    if (status !== 0) throw new Error(`the agent ${job.metadata.name} failed`);
  }

  /** Writes the outputs, and makes the pod whose log the agent asks for. It has none, and the agent gives up on it after half a minute. */
  private async playBundle({ metadata: { name, namespace }, spec: { template } }: any) {
    const disk = await this.diskOf(namespace, template.spec.volumes[0].persistentVolumeClaim.claimName);
    writeFiles(join(disk, 'outputs'), OUTPUTS);
    const { status, body } = await this.cluster.request('POST', `/api/v1/namespaces/${namespace}/pods`, {
      metadata: { name, labels: template.metadata.labels },
      spec: template.spec,
    });
    if (status !== 201) throw new Error(body.message);
  }

  private async complete({ metadata: { name, namespace } }: any) {
    const now = new Date().toISOString();
    const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => ({ type, status: 'True' }));
    const { status, body } = await this.patch(`/apis/batch/v1/namespaces/${namespace}/jobs/${name}/status`, {
      status: { succeeded: 1, startTime: now, completionTime: now, conditions },
    });
    if (status !== 200) throw new Error(body.message);
  }
}
