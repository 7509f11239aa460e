/** Platforms of cert-manager and four operators, and the tests that Flux and Argo CD must both pass on them. */
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { toYaml, toYamlStream } from '../../../lib/base/yaml/write';
import { deployment, namespace } from '../../build/platform/fixtures';
import type { Cluster } from '../cluster';
import { corpus, hasCorpus } from '../corpus';
import { readTree, writeFiles } from '../files';
import { objectsOf } from '../operators';
import { opsynth } from '../tools';
import type { ArgoCd } from './argocd';
import { CertManagerPods } from './cert-manager-pods';
import type { Flux } from './flux';
import { live, objectsInReadme, trustedWebhooks } from './installs';
import { kiln } from './kiln';
import { StandInNode } from './node';
import { eventually, using } from './programs';

/** An operator's entry in the project file. Its `objects` are written to a file. */
type Entries = Record<string, { objects?: readonly object[]; [key: string]: unknown }>;

export interface Platform {
  readonly name: string;
  readonly operators: Entries;
  /** The two operators that need cert-manager, each with all that it needs. */
  readonly needs: Record<string, string[]>;
}

export const SMALL: Platform = {
  name: 'small operators',
  operators: {
    kiln: kiln('kiln'),
    oven: kiln('oven', { converts: false }),
    left: { objects: [namespace('both'), deployment('left', 'both')] },
    right: { objects: [namespace('both'), deployment('right', 'both')] },
  },
  needs: { kiln: ['cert-manager'], oven: ['cert-manager'] },
};

const REAL: Platform = {
  name: 'real operators',
  operators: {
    barman: { source: corpus('manifests/barman-cloud.yaml') },
    opentelemetry: { source: corpus('bundles/opentelemetry') },
    postgres: { source: corpus('manifests/cloudnative-pg.yaml') },
    prometheus: { source: corpus('manifests/prometheus-operator.yaml'), namespace: 'monitoring' },
  },
  needs: { barman: ['cert-manager', 'postgres'], opentelemetry: ['cert-manager', 'prometheus'] },
};

export const PLATFORMS = hasCorpus ? [SMALL, REAL] : [SMALL];

export interface Controller {
  readonly repository: string;
  readonly gitops: object;
  commit(): Promise<void>;
  /** Does what the README in dist/prod/_gitops says. */
  bootstrap(): void;
  /** Waits until the object that the README gives has applied the last commit. */
  rootReady(): Promise<unknown>;
  ready(operator: string): Promise<unknown>;
  /** The kind and the namespace of the generated objects, and the name of the one that the README gives. */
  readonly generated: { kind: string; namespace: string; root: string };
}

export function underFlux(cluster: Cluster, flux: Flux): Controller {
  return {
    repository: flux.repository,
    gitops: { flux: { sourceRef: { name: 'platform' }, path: 'dist' } },
    generated: { kind: 'kustomizations', namespace: 'flux-system', root: 'all.operators' },
    commit: () => flux.commit(),
    bootstrap: () => cluster.apply(objectsInReadme(join(flux.repository, 'dist/prod/_gitops/flux'))),
    rootReady: () => flux.ready('all.operators'),
    ready: (name) => flux.ready(name),
  };
}

export function underArgoCd(cluster: Cluster, argo: ArgoCd): Controller {
  const folder = join(argo.repository, 'dist/prod/_gitops/argocd');
  return {
    repository: argo.repository,
    gitops: { argocd: { repoURL: argo.repoUrl, path: 'dist' } },
    generated: { kind: 'applications', namespace: 'argocd', root: 'prod.operators' },
    commit: () => argo.commit(),
    bootstrap() {
      cluster.ok([
        'patch',
        'configmap',
        'argocd-cm',
        '-n',
        'argocd',
        '--type=merge',
        `--patch-file=${folder}/argocd-cm.patch.yaml`,
      ]);
      cluster.apply(objectsInReadme(folder));
    },
    rootReady: () => argo.ready('prod.operators'),
    ready: (name) => argo.ready(`prod-${name}`),
  };
}

export class PlatformRun {
  private readonly node: StandInNode;
  private readonly certManager: CertManagerPods;
  private entries: Entries;

  constructor(
    private readonly cluster: Cluster,
    private readonly controller: Controller,
    private readonly platform: Platform,
  ) {
    this.node = using(new StandInNode(cluster));
    this.certManager = new CertManagerPods(cluster);
    afterAll(() => this.certManager.stop());
    // The check is a Job, and no Job runs here.
    const values = { crds: { enabled: true }, startupapicheck: { enabled: false } };
    const source = { chart: process.env.OPSYNTH_CERT_MANAGER_CHART, values };
    this.entries = { 'cert-manager': { source, namespace: 'cert-manager' }, ...platform.operators };
  }

  /** Changes or, with undefined, removes operators in the project file. Then it builds and commits. */
  async change(entries: Entries = {}) {
    const { repository, gitops } = this.controller;
    this.entries = Object.fromEntries(Object.entries({ ...this.entries, ...entries }).filter(([, entry]) => entry));
    const operators = {};
    for (const [name, { objects, ...entry }] of Object.entries(this.entries)) {
      if (objects) writeFiles(repository, { [`${name}.yaml`]: toYamlStream(objects as any[]) });
      operators[name] = { source: `./${name}.yaml`, ...entry };
    }
    const project = { defaults: { crds: { descriptions: false } }, operators, environments: { prod: {} }, gitops };
    writeFiles(repository, { 'opsynth.yaml': toYaml(project) });
    expect(opsynth(['build'], { cwd: repository })).toMatchObject({ status: 0 });
    await this.controller.commit();
  }

  objectsOf(operator: string, kinds = /./) {
    const files = Object.entries(readTree(join(this.controller.repository, 'dist/prod', operator)));
    return files
      .flatMap(([path, text]) => (/^[^/]+\.k8s\.yaml$/.test(path) ? objectsOf(text) : []))
      .filter(({ kind }) => kinds.test(kind));
  }

  /** The names of those that are in the cluster. */
  present(objects: readonly any[]) {
    return this.cluster
      .ok(['get', '--ignore-not-found', '-o', 'name', '-f', '-'], toYamlStream(objects))
      .split('\n')
      .filter(Boolean);
  }

  async expectInstallInOrder() {
    const { needs, operators } = this.platform;
    const needy = Object.keys(needs);
    await this.change();
    await this.node.crash(this.objectsOf('cert-manager'));
    this.controller.bootstrap();

    for (const name of Object.keys(operators).filter((one) => !needy.includes(one))) await this.controller.ready(name);
    await this.certManager.pods();
    await sleep(15_000);
    // Either controller applies these first, and they need nothing.
    expect(this.present(needy.flatMap((name) => this.objectsOf(name, /^CustomResourceDefinition$/)))).toEqual([]);

    await this.certManager.start();
    await this.node.crash([]);
    for (const name of Object.keys(this.entries)) await this.controller.ready(name);
    await this.controller.rootReady();

    for (const name of needy) {
      const conditionsOf = (operator, kinds, wanted) =>
        live(this.cluster, this.objectsOf(operator, kinds)).map(({ status }) =>
          status.conditions.find(({ type }) => type === wanted),
        );
      const [began] = live(this.cluster, this.objectsOf(name, /^CustomResourceDefinition$/))
        .map(({ metadata }) => metadata.creationTimestamp)
        .sort();
      const available = needs[name].flatMap((other) => conditionsOf(other, /^Deployment$/, 'Available'));
      expect(available.filter(({ lastTransitionTime }) => lastTransitionTime > began)).toEqual([]);
      expect(new Set(conditionsOf(name, /^Certificate$/, 'Ready').map(({ status }) => status))).toEqual(
        new Set(['True']),
      );
      await trustedWebhooks(this.cluster, this.objectsOf(name));
    }
  }

  /** Removes one operator from the file, and then deletes all the generated objects by hand. */
  async expectRemovalKeepsData() {
    const { kind, namespace: home, root } = this.controller.generated;
    const [first] = Object.keys(this.platform.needs);
    const workloadsOf = (...names: string[]) => names.flatMap((name) => this.objectsOf(name, /^Deployment$/));
    const [removed, all] = [workloadsOf(first), workloadsOf(...Object.keys(this.entries))];
    const holders = () =>
      this.cluster
        .get('crds,namespaces')
        .items.map(({ metadata: { name, uid, deletionTimestamp } }) => ({ name, uid, deletionTimestamp }));
    const before = holders();

    await this.change({ [first]: undefined });
    await this.controller.rootReady();
    await eventually(`${first} to be removed`, () => this.present(removed).length === 0);
    expect(this.present(all)).toHaveLength(all.length - removed.length);

    this.cluster.ok(['delete', kind, '-n', home, root]);
    this.cluster.ok(['delete', kind, '-n', home, '--all', '--wait=false']);
    await eventually(
      'all to be removed',
      () => this.cluster.get(kind, '-n', home).items.length + this.present(all).length === 0,
    );
    expect(holders()).toEqual(before);
  }
}
