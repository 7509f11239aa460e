/** Objects on a control plane: applying, reading and removing them, and what it holds. */
import { OpsynthError } from '../../base/errors';
import { at, listAt, objectsAt, stringAt, type JsonObject } from '../../base/json';
import { groupKindOf, groupOf, identityOf, isCrd, nameOf, type Manifest } from '../../kube/object/manifest';
import { crdGroupKind } from '../../kube/ordering/needs';
import { servedVersionsOf, versionOf } from '../../kube/schema/crds';
import { isBuiltInGroup, resourceOfCrd } from '../../kube/schema/resources';
import type { ControlPlane, ServerReply } from './control-plane';
import { harmlessForm } from './harmless';
import { refusalOf, type Refusal } from './refusal';

export interface Actor {
  /** Also the field manager. */
  readonly user: string;
  readonly groups: readonly string[];
}

/** A cluster administrator, to whom admission policies apply. A request with no actor is made by the root user. */
export const INSTALLER: Actor = { user: 'installer', groups: ['system:masters'] };

export type ApplyOutcome =
  /** `stored` is the object as the server keeps it, or would. */
  | { readonly state: 'accepted'; readonly stored: JsonObject; readonly warnings: readonly string[] }
  | { readonly state: 'refused'; readonly refusal: Refusal; readonly warnings: readonly string[] }
  /** Nothing here defines the object's kind. */
  | { readonly state: 'unknown' };

interface Collection {
  /** The path of the object's collection. */
  readonly path: string;
  /** Absent for a cluster-scoped kind. */
  readonly namespace?: string;
}

export class ApiClient {
  /** The objects that are stored, as they were given, by identity. */
  public readonly held = new Map<string, Manifest>();
  /** The established CRDs, as they were given, by the `groupKindOf` their instances. */
  public readonly crds = new Map<string, Manifest>();
  private readonly discovered = new Map<string, JsonObject[]>();

  constructor(public readonly plane: ControlPlane) {}

  /** Undefined when the server does not serve the object's kind in its version. */
  public async locate(object: Manifest): Promise<Collection | undefined> {
    const base = `/${groupOf(object) ? 'apis' : 'api'}/${object.apiVersion.split('/').map(segment).join('/')}`;
    const resource = this.customResourceOf(object) ?? (await this.discoverResource(object, base));
    if (!resource) return undefined;
    if (!resource.namespaced) return { path: `${base}/${resource.plural}` };
    const namespace = object.metadata.namespace || 'default';
    return { path: `${base}/namespaces/${segment(namespace)}/${resource.plural}`, namespace };
  }

  /** Server-side apply with strict validation. The outcome is that of the object as given, whatever is stored for it. */
  public async apply(object: Manifest, actor?: Actor): Promise<ApplyOutcome> {
    const location = await this.locate(object);
    if (!location) return this.unserved(object);
    const send = (form: Manifest, query = ''): Promise<ApplyOutcome> => {
      const path = `${pathOf(location, object)}?fieldManager=${actor?.user ?? 'opsynth'}&force=true&fieldValidation=Strict`;
      const headers = { ...headersOf(actor), 'content-type': 'application/apply-patch+yaml' };
      return this.readOutcome(object, this.plane.request('PATCH', path + query, form, headers));
    };
    const form = harmlessForm(object);
    const tried = form === object ? undefined : await send(object, '&dryRun=All');
    if (tried && (!form || tried.state !== 'accepted')) return tried;
    const outcome = await send(form!);
    if (outcome.state !== 'accepted') return outcome;
    this.held.set(identityOf(object), object);
    return tried ?? outcome;
  }

  /** Asks whether the object could be created. Unknown fields are dropped, with a warning for each. */
  public async tryCreate(object: Manifest, actor: Actor): Promise<ApplyOutcome> {
    const location = await this.locate(object);
    if (!location) return this.unserved(object);
    const path = `${location.path}?dryRun=All&fieldValidation=Warn`;
    return this.readOutcome(object, this.plane.request('POST', path, object, headersOf(actor)));
  }

  public async get(object: Manifest): Promise<JsonObject | undefined> {
    const location = await this.locate(object);
    const answer = location && (await this.plane.request('GET', pathOf(location, object)));
    return answer?.status === 200 ? (answer.body as JsonObject) : undefined;
  }

  /** A merge patch by the root user, as a controller would make it. */
  public async patch(object: Manifest, patch: JsonObject, subresource = ''): Promise<void> {
    const location = await this.locate(object);
    const headers = { 'content-type': 'application/merge-patch+json' };
    if (location) await this.plane.request('PATCH', pathOf(location, object) + subresource, patch, headers);
  }

  /** Deletes an object, and waits until it is gone. Not for a Namespace, which only a controller could empty. */
  public async remove(object: Manifest): Promise<void> {
    const held = this.held.get(identityOf(object));
    if (!held) return;
    this.held.delete(identityOf(object));
    if (isCrd(held)) {
      const kind = crdGroupKind(held);
      for (const instance of [...this.held.values()].filter((one) => groupKindOf(one) === kind)) {
        await this.remove(instance);
      }
      if (this.crds.get(kind)?.metadata.name === held.metadata.name) this.crds.delete(kind);
    }
    const served = this.inServedVersion(held);
    const location = await this.locate(served);
    if (!location) return;
    const query = '?gracePeriodSeconds=0&propagationPolicy=Background';
    const { body } = await this.plane.request('DELETE', pathOf(location, served) + query);
    if (listAt(body, 'metadata', 'finalizers').length > 0) await this.patch(served, { metadata: { finalizers: null } });
    await this.plane.until(`${nameOf(object)} to be deleted`, async () => !(await this.get(served)));
  }

  /** An upgrade may have withdrawn the version that an object was applied in. */
  private inServedVersion(object: Manifest): Manifest {
    const crd = this.crds.get(groupKindOf(object));
    const version = crd && servedVersionsOf(crd)[0];
    return version ? { ...object, apiVersion: `${groupOf(object)}/${version.name}` } : object;
  }

  private customResourceOf(object: Manifest): { plural: string; namespaced: boolean } | undefined {
    const crd = this.crds.get(groupKindOf(object));
    return crd && versionOf(object, crd)?.served ? resourceOfCrd(crd) : undefined;
  }

  private async discoverResource(
    object: Manifest,
    base: string,
  ): Promise<{ plural: string; namespaced: boolean } | undefined> {
    if (!belongsToKubernetes(object)) return undefined;
    if (!this.discovered.has(base)) {
      this.discovered.set(base, objectsAt((await this.plane.request('GET', base)).body, 'resources'));
    }
    const found = this.discovered
      .get(base)!
      .find(({ kind, name }) => kind === object.kind && !String(name).includes('/'));
    return found && { plural: String(found.name), namespaced: at(found, 'namespaced') === true };
  }

  /** No cluster of this version would serve a kind of Kubernetes' own groups, or a version that the CRD here lacks. */
  private unserved(object: Manifest): ApplyOutcome {
    const crd = this.crds.get(groupKindOf(object));
    if (!crd && !belongsToKubernetes(object)) return { state: 'unknown' };
    const text = crd
      ? `its CRD does not serve ${object.apiVersion}, only ${
          servedVersionsOf(crd)
            .map(({ name }) => name)
            .join(', ') || 'no version'
        }`
      : `this version of Kubernetes does not serve ${object.kind} in ${object.apiVersion}`;
    const causes = [{ field: 'apiVersion', reason: 'NotServed', text: `apiVersion: ${text}` }];
    return { state: 'refused', refusal: { status: 404, causes }, warnings: [] };
  }

  private async readOutcome(object: Manifest, request: Promise<ServerReply>): Promise<ApplyOutcome> {
    const { status, body, warnings } = await request;
    if (status < 300) return { state: 'accepted', stored: body as JsonObject, warnings };
    const message = stringAt(body, 'message') ?? '';
    // These say nothing of the object.
    if (
      [401, 429, 503, 504].includes(status) ||
      /context deadline exceeded|etcdserver: (request timed out|mvcc)/.test(message)
    ) {
      const cause = `the API server could not judge it (${status} ${message})`;
      throw new OpsynthError(
        nameOf(object),
        cause,
        'check that the machine has free memory and disk, and run the command again',
      );
    }
    return { state: 'refused', refusal: refusalOf(object, status, body), warnings };
  }
}

/** A CRD's group has a dot. */
function belongsToKubernetes(object: Manifest): boolean {
  return isBuiltInGroup(groupOf(object)) || !groupOf(object).includes('.');
}

function segment(text: string): string {
  return encodeURIComponent(Buffer.from(text).toString());
}

function pathOf({ path }: Collection, object: Manifest): string {
  return `${path}/${segment(object.metadata.name)}`;
}

function headersOf(actor: Actor | undefined): object {
  return actor
    ? { 'impersonate-user': actor.user, 'impersonate-group': [...actor.groups, 'system:authenticated'] }
    : {};
}
