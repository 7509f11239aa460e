/** Applies objects in order, with what each needs first: its namespace, its CRD, and the policies that judge it. */
import { objectsAt, type JsonObject } from '../base/json';
import { groupKindOf, isCrd, isKind, type Manifest } from '../kube/object/manifest';
import { crdGroupKind } from '../kube/ordering/needs';
import { inApplyOrder } from '../kube/ordering/order';
import { INSTALLER, type Actor, type ApiClient, type ApplyOutcome } from './server/api';
import { ensureNamespace, openQuota } from './server/controllers';
import { isAdmissionPolicy } from './server/harmless';
import { settleCrds, settlePolicies } from './server/settle';

export interface InstallResult {
  readonly outcomes: Map<Manifest, ApplyOutcome>;
  /** The CRDs that were accepted and are not served as they ask, each with the server's reason. */
  readonly unestablished: Map<Manifest, string>;
}

interface InstallOptions {
  /** @default - a cluster administrator */
  readonly actor?: Actor;
  /**
   * Applies one object.
   * @default - one server-side apply
   */
  readonly apply?: (object: Manifest) => Promise<ApplyOutcome>;
}

export class Installer {
  /** The namespaces that objects are in, and that no object makes. */
  public readonly madeNamespaces = new Set<string>();

  constructor(
    public readonly api: ApiClient,
    public readonly progress: (done: number, total: number) => void,
  ) {}

  /** One at a time, as kubectl does, so that of two objects that clash the same one always loses. */
  public async install(objects: readonly Manifest[], options: InstallOptions = {}): Promise<InstallResult> {
    const { actor = INSTALLER, apply = (object): Promise<ApplyOutcome> => this.api.apply(object, actor) } = options;
    const installed: InstallResult = { outcomes: new Map(), unestablished: new Map() };
    const ordered = inApplyOrder(objects);
    const lastCrd = ordered.findLast(isCrd);
    const lastPolicy = ordered.findLast(({ kind }) => /AdmissionPolicy(Binding)?$/.test(kind));
    for (const [index, object] of ordered.entries()) {
      this.progress(index, ordered.length);
      await this.makeNamespaceOf(object);
      const outcome = await apply(object);
      installed.outcomes.set(object, outcome);
      if (outcome.state === 'accepted' && groupKindOf(object) === '/ResourceQuota') await openQuota(this.api, object);
      if (object === lastCrd) await this.establish(installed);
      if (object === lastPolicy) await this.enforcePolicies();
    }
    return installed;
  }

  public async makeNamespaceOf(object: Manifest): Promise<void> {
    const namespace = (await this.api.locate(object))?.namespace;
    if (namespace && (await ensureNamespace(this.api, namespace))) this.madeNamespaces.add(namespace);
  }

  /** Removes objects as a tool that prunes would. Such tools are told to leave Namespaces and CRDs. */
  public async prune(objects: readonly Manifest[]): Promise<void> {
    for (const object of objects.filter((one) => !isKind(one, 'Namespace') && !isCrd(one))) {
      await this.api.remove(object);
    }
  }

  private async enforcePolicies(): Promise<void> {
    const policy = [...this.api.held.values()].find(isAdmissionPolicy);
    if (policy) await settlePolicies(this.api, policy.apiVersion);
  }

  private async establish({ outcomes, unestablished }: InstallResult): Promise<void> {
    await settleCrds(this.api);
    for (const [crd, { state }] of outcomes) {
      if (!isCrd(crd) || state !== 'accepted') continue;
      let failed: JsonObject | undefined;
      await this.api.plane.until(`${crd.metadata.name} to be established`, async () => {
        const conditions = objectsAt(await this.api.get(crd), 'status', 'conditions');
        failed = conditions.find(({ type, status }) => type === 'NamesAccepted' && status === 'False');
        return Boolean(failed) || conditions.some(({ type, status }) => type === 'Established' && status === 'True');
      });
      if (failed) unestablished.set(crd, String(failed.message));
      else this.api.crds.set(crdGroupKind(crd), crd);
    }
  }
}
