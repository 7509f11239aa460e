/** Installs objects on an API server of their own, and tells what that showed. */
import { stringAt } from '../base/json';
import { identityOf, isEncrypted, type Manifest } from '../kube/object/manifest';
import { crdsByKind } from '../kube/ordering/needs';
import { checkManagers, type Operated } from './checks/manager';
import { observeAggregation, observeInstall } from './checks/objects';
import { checkPodAdmission } from './checks/pods';
import { TeamResources } from './checks/resources';
import { checkTenant, type Split } from './checks/tenant';
import { updateObserver } from './checks/upgrade';
import { Installer, type InstallResult } from './installer';
import type { Observation, Observe } from './observation';
import { ApiClient, type Actor } from './server/api';
import { ControlPlane, type ControlPlaneOptions } from './server/control-plane';
import { aggregateRoles } from './server/controllers';
import type { Programs } from './server/programs';
import { describeRefusal } from './server/refusal';
import { settleRoles } from './server/settle';

export const POD_SECURITY_LEVELS = ['privileged', 'baseline', 'restricted'] as const;

export interface TrialOperator extends Operated {
  readonly split?: Split;
}

/** What one cluster would get. */
export interface Trial {
  readonly subjects: readonly TrialOperator[];
  /** The subjects' objects, in lists that are applied one after the other. Without it they are applied together. */
  readonly stages?: readonly (readonly Manifest[])[];
  /** Installed first, and not judged. */
  readonly prerequisites?: readonly Manifest[];
  /** What the cluster has before an upgrade. */
  readonly before?: readonly Manifest[];
  /** The team's own custom resources. */
  readonly resources?: readonly Manifest[];
}

export interface TrialOptions {
  readonly programs: Programs;
  /** The level that is enforced in a namespace that has no such label. */
  readonly podSecurity?: (typeof POD_SECURITY_LEVELS)[number];
  readonly progress?: (text: string) => void;
  /** Stops the servers at once. The trial then fails. */
  readonly signal?: AbortSignal;
}

export interface TrialResult {
  /** Such as v1.34.3. */
  readonly version: string;
  readonly observations: readonly Observation[];
  /** The namespaces that the install needs and does not make. */
  readonly madeNamespaces: readonly string[];
}

/** Another field manager than the install's, so that an object that both hold keeps the fields of both. */
const PREPARER: Actor = { user: 'prerequisites', groups: ['system:masters'] };

export async function runTrial(trial: Trial, options: TrialOptions): Promise<TrialResult> {
  const { programs, progress = (): void => undefined, signal } = options;
  signal?.throwIfAborted();
  const plane = new ControlPlane(programs, serverOptions(options));
  const stop = (): void => void plane.stop();
  signal?.addEventListener('abort', stop);
  try {
    progress('starting etcd and kube-apiserver');
    await plane.start();
    const version = stringAt((await plane.request('GET', '/version')).body, 'gitVersion') ?? 'of an unknown version';
    return {
      version,
      ...(await new Run(new ApiClient(plane), trial, (text) => progress(`Kubernetes ${version}: ${text}`)).run()),
    };
  } finally {
    signal?.removeEventListener('abort', stop);
    await plane.stop();
  }
}

function serverOptions({ podSecurity = 'privileged' }: TrialOptions): ControlPlaneOptions {
  const configuration = {
    apiVersion: 'pod-security.admission.config.k8s.io/v1',
    kind: 'PodSecurityConfiguration',
    defaults: { enforce: podSecurity },
  };
  const admission = {
    apiVersion: 'apiserver.config.k8s.io/v1',
    kind: 'AdmissionConfiguration',
    plugins: [{ name: 'PodSecurity', configuration }],
  };
  return {
    files: { 'admission.json': JSON.stringify(admission) },
    // Both address families, so that a Service may ask for either.
    flags: [
      '--admission-control-config-file=admission.json',
      '--service-cluster-ip-range=10.96.0.0/12,fd00:10:96::/112',
    ],
  };
}

class Run {
  private readonly observations: Observation[] = [];
  private readonly observe: Observe = (observation) => void this.observations.push(observation);
  private readonly installer: Installer;
  private stage = '';

  constructor(
    private readonly api: ApiClient,
    private readonly trial: Trial,
    private readonly progress: (text: string) => void,
  ) {
    this.installer = new Installer(api, (done, total) => progress(`${this.stage}, ${done + 1} of ${total}`));
  }

  public async run(): Promise<Omit<TrialResult, 'version'>> {
    const { api, installer, observe, trial } = this;
    const objects = distinct(trial.subjects.flatMap((subject) => subject.objects));
    const resources = new TeamResources(installer, this.readable(trial.resources ?? []), observe);

    await this.prepare();
    const old = trial.before && (await this.installOld(trial.before, objects, resources));
    const accepted = await this.installNew(trial.stages ?? [objects], old);
    const isAccepted = (object: Manifest): boolean => accepted.has(identityOf(object));
    const madeNamespaces = [...installer.madeNamespaces].filter((name) =>
      objects.some(({ metadata }) => metadata.namespace === name),
    );

    this.begin('checking pods and permissions');
    observeAggregation(objects, await aggregateRoles(api), observe);
    await settleRoles(api);
    await checkPodAdmission(api, objects.filter(isAccepted), observe);
    const operators = trial.subjects.map((subject) => ({ ...subject, objects: subject.objects.filter(isAccepted) }));
    await checkManagers(api, operators, observe);

    this.begin('checking your resources');
    const defined = crdsByKind([...objects, ...(trial.prerequisites ?? [])]);
    await resources.check(new Set([...crdsByKind(trial.before ?? []).keys()].filter((kind) => !defined.has(kind))));

    this.begin('applying as a tenant');
    for (const { objects: all, split } of trial.subjects) {
      if (split) await checkTenant(installer, all, all.filter(isAccepted), split, observe);
    }
    return { observations: this.observations, madeNamespaces };
  }

  private begin(stage: string): void {
    this.stage = stage;
    this.progress(stage);
  }

  private readable(objects: readonly Manifest[]): Manifest[] {
    for (const object of objects.filter(isEncrypted)) {
      this.observe({ object, rule: 'not-checked', message: 'was not checked, because SOPS has encrypted it' });
    }
    return objects.filter((object) => !isEncrypted(object));
  }

  /** Gives the identities of the objects that the server took. */
  private async installNew(
    stages: readonly (readonly Manifest[])[],
    old: InstallResult | undefined,
  ): Promise<Set<string>> {
    const { api, installer, observe } = this;
    const apply = old && updateObserver(api, old, observe);
    const accepted = new Set<string>();
    for (const [index, stage] of stages.entries()) {
      this.begin(stages.length > 1 ? `applying part ${index + 1} of ${stages.length}` : 'applying');
      const installed = await installer.install(this.readable(distinct(stage)), { apply });
      observeInstall(api, installed, observe);
      for (const [object, { state }] of installed.outcomes) if (state === 'accepted') accepted.add(identityOf(object));
    }
    return accepted;
  }

  private async prepare(): Promise<void> {
    this.begin('installing the prerequisites');
    const { outcomes } = await this.installer.install(distinct(this.trial.prerequisites ?? []), { actor: PREPARER });
    for (const [object, outcome] of outcomes) {
      if (outcome.state !== 'refused') continue;
      this.observe({
        object,
        rule: 'not-checked',
        ...describeRefusal(
          'this prerequisite is missing from the checks, because it is refused',
          outcome.refusal.causes,
        ),
      });
    }
  }

  /** What the new side does not have is pruned at once, so that no old account or role can stand in for a new one. */
  private async installOld(
    before: readonly Manifest[],
    after: readonly Manifest[],
    resources: TeamResources,
  ): Promise<InstallResult> {
    this.begin('installing the old version');
    const old = await this.installer.install(distinct(before));
    await resources.store();
    const kept = new Set([...after, ...(this.trial.prerequisites ?? [])].map(identityOf));
    await this.installer.prune(before.filter((object) => !kept.has(identityOf(object))));
    return old;
  }
}

/** Several operators may hold one Namespace or CRD. */
function distinct(objects: readonly Manifest[]): Manifest[] {
  return [...new Map(objects.map((object) => [identityOf(object), object])).values()];
}
