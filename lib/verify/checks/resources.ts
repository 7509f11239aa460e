/** Tries a team's own custom resources against the CRDs. */
import { at, formatPath, isObject, type JsonObject, type Path } from '../../base/json';
import { edited, groupKindOf, identityOf, type Manifest } from '../../kube/object/manifest';
import { convertsByWebhook } from '../../kube/schema/crds';
import type { Installer } from '../installer';
import type { Observe } from '../observation';
import { INSTALLER, type ApiClient, type ApplyOutcome } from '../server/api';
import { describeRefusal, pathOfField, type Cause } from '../server/refusal';
import { differences } from './differences';
import { observeConversion, observeUnknown } from './objects';

/** The server holds each creation back for two seconds while its CRD is new, so many wait side by side. */
const AT_ONCE = 64;

export class TeamResources {
  private readonly resources: readonly Manifest[];
  private readonly api: ApiClient;
  /** What the old CRDs said of each resource that they were asked about. */
  private readonly before = new Map<Manifest, ApplyOutcome>();
  private readonly oldKinds = new Set<string>();

  constructor(
    private readonly installer: Installer,
    resources: readonly Manifest[],
    private readonly observe: Observe,
  ) {
    this.api = installer.api;
    this.resources = resources.map(asNew);
  }

  /** Stores them under the old CRDs, as the team's cluster has them. */
  public async store(): Promise<void> {
    for (const kind of this.api.crds.keys()) this.oldKinds.add(kind);
    for (const resource of this.resources.filter((one) => this.oldKinds.has(groupKindOf(one)))) {
      if (this.api.held.has(identityOf(resource))) continue;
      await this.installer.makeNamespaceOf(resource);
      this.before.set(resource, await this.api.apply(resource, INSTALLER));
    }
  }

  /** @param withdrawn the kinds whose CRD the new side does not have */
  public async check(withdrawn: ReadonlySet<string>): Promise<void> {
    const kept = this.resources.filter((resource) => !withdrawn.has(groupKindOf(resource)));
    for (const object of this.resources.filter((resource) => withdrawn.has(groupKindOf(resource)))) {
      this.observe({
        object,
        rule: 'resource-refused',
        message: `the new version has no CRD for ${object.kind}`,
        facts: 'kind',
      });
    }
    for (const resource of kept) await this.readBack(resource);
    // An update is not checked in the fields that it leaves alone, so each one is removed and created again.
    for (const resource of kept) {
      if (this.api.crds.has(groupKindOf(resource))) await this.api.remove(resource);
      await this.installer.makeNamespaceOf(resource);
    }
    for (let start = 0; start < kept.length; start += AT_ONCE) {
      this.installer.progress(start, kept.length);
      await Promise.all(kept.slice(start, start + AT_ONCE).map((resource) => this.createAnew(resource)));
    }
  }

  /** A stored resource is pruned by the new schema of the version that it was stored in, whenever it is read. */
  private async readBack(resource: Manifest): Promise<void> {
    const crd = this.api.crds.get(groupKindOf(resource));
    const before = this.before.get(resource);
    if (before?.state !== 'accepted' || !crd || convertsByWebhook(crd)) return;
    const stored = await this.api.get(resource);
    const lostAlready = new Set(lostPaths(resource, before.stored).map(formatPath));
    const lost = stored ? lostPaths(resource, stored).filter((path) => !lostAlready.has(formatPath(path))) : [];
    for (const path of lost) this.observeLoss(resource, path);
  }

  private async createAnew(resource: Manifest): Promise<void> {
    const outcome = await this.api.tryCreate(resource, INSTALLER);
    if (outcome.state === 'unknown') return observeUnknown(resource, this.observe);
    const isRefused = outcome.state === 'refused' && outcome.refusal.status !== ALREADY_EXISTS;
    if (isRefused) this.observeRefusal(resource, 'is refused', outcome.refusal.causes);
    else await this.createAsStored(resource);
    const isWhole = outcome.state === 'accepted' && !observeConversion(this.api, resource, this.observe);
    const isCustom = this.api.crds.has(groupKindOf(resource));
    const dropped = isWhole && isCustom ? lostPaths(resource, outcome.stored) : [];
    const unknown = outcome.warnings.flatMap((warning) => /^unknown field "(.*)"$/s.exec(warning)?.[1] ?? []);
    const named = new Set(dropped.map((path) => path.join('.')));
    const others = unknown.map((field) => pathIn(resource, field)).filter((path) => !named.has(path.join('.')));
    for (const path of [...dropped, ...others]) this.observeLoss(resource, path);
  }

  /** The old CRD's defaults are part of a stored resource, though its file does not have them. */
  private async createAsStored(resource: Manifest): Promise<void> {
    const before = this.before.get(resource);
    if (before?.state !== 'accepted') return;
    const stored = { ...before.stored, metadata: resource.metadata, status: undefined } as unknown as Manifest;
    if (differences(stored, resource).length === 0) return;
    const outcome = await this.api.tryCreate(stored, INSTALLER);
    if (outcome.state === 'refused') {
      this.observeRefusal(
        resource,
        'is refused with the defaults that the old CRD stored in it',
        outcome.refusal.causes,
      );
    }
  }

  private observeRefusal(object: Manifest, lead: string, causes: readonly Cause[]): void {
    const before = this.before.get(object);
    const known = before?.state === 'refused' ? before.refusal.causes.map(({ text }) => text) : [];
    for (const cause of causes) {
      const said = describeRefusal(known.includes(cause.text) ? `${lead}, as it was before the upgrade` : lead, [
        cause,
      ]);
      this.observe({ object, rule: 'resource-refused', ...said });
    }
  }

  private observeLoss(object: Manifest, path: Path): void {
    const message = `${formatPath(path)} is not in the schema, so its value is lost`;
    this.observe({ object, rule: 'resource-field-lost', message, facts: path, path });
  }
}

const ALREADY_EXISTS = 409;

/** Without what a server adds, so that the output of `kubectl get` will do. */
function asNew(resource: Manifest): Manifest {
  return edited(resource, (copy) => {
    const { name, namespace, labels, annotations } = copy.metadata;
    copy.metadata = { name, namespace, labels, annotations };
    delete copy.status;
  });
}

function lostPaths(resource: Manifest, stored: JsonObject): Path[] {
  return differences({ ...resource, metadata: undefined }, stored)
    .filter((difference) => difference.stored === undefined)
    .map(({ path }) => path);
}

/** The server joins keys with dots, so only the object can tell where a key with a dot in it ends. */
function pathIn(resource: Manifest, field: string): Path {
  const steps = [...pathOfField(field)!];
  const path: (string | number)[] = [];
  for (let value: unknown = resource; steps.length > 0; value = at(value, path.at(-1)!)) {
    let step = steps.shift()!;
    while (isObject(value) && !Object.hasOwn(value, step) && steps.length > 0) step = `${step}.${steps.shift()}`;
    path.push(step);
  }
  return path;
}
