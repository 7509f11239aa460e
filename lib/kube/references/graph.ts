/** Follows an install's references to their ends: from a webhook to its Service, port and pod, and from a pod to what it mounts. */
import { formatObjectName } from '../../base/errors';
import { at, canonicalJson, objectAt, objectsAt, stringAt, stringsAt, type JsonObject } from '../../base/json';
import { clientConfigsOf, groupOf, identityOf, isCrd, isKind, nameOf, type Manifest } from '../object/manifest';
import { RBAC_GROUP } from '../rbac/rules';
import { versionsOf } from '../schema/crds';
import { isBuiltInGroup, knownKind } from '../schema/resources';
import { containersOf, podSpecOf, Workloads } from '../workloads/pods';
import { portsOfContainer } from '../workloads/ports';
import { hasInjectedCa } from './certificates';
import { mentionsName, referencesOf, Targets, type Reference } from './references';

export interface BrokenReference {
  /** The object that does not work. */
  readonly holder: Manifest;
  /** Where the chain ends: at an `object` or a `key` of it that is missing, or on the way through a Service. */
  readonly link: 'object' | 'key' | 'port' | 'pods' | 'target-port' | 'certificate';
  /** The object at which it ends, which need not exist. */
  readonly target: Pick<Reference, 'kind' | 'group' | 'name' | 'namespace'>;
  /** The key or the port. */
  readonly detail?: string;
  /** What is wrong, as the end of a sentence whose subject is the holder. */
  readonly text: string;
  /** Whether installs that work are often written so too. It then tells something only if it is new. */
  readonly doubtful: boolean;
}

/** Whether an empty Secret or ConfigMap may get its keys in the cluster, before the holder's pods need them. */
type MayBeFilled = (empty: Manifest, holder: Manifest) => boolean;

/** What every cluster, or every OpenShift cluster, supplies. */
const SUPPLIED =
  /^(ServiceAccount\/default|ConfigMap\/(kube-root|openshift-service)-ca\.crt|PriorityClass\/system-.*|Service\/kubernetes)$/;
/** Operator frameworks serve on these ports without being told to. */
const USUAL_PORTS = [443, 8080, 8443, 9443];

/** The number of the pod's port to which a Service's port leads. Undefined for a name that no container has. */
export function targetPortOf({ port, targetPort }: JsonObject, workload: Manifest): number | undefined {
  const wanted = targetPort || port;
  const ports = containersOf(workload).flatMap((container) => objectsAt(container, 'ports'));
  const number = typeof wanted === 'string' ? ports.find(({ name }) => name === wanted)?.containerPort : wanted;
  return typeof number === 'number' ? number : undefined;
}

/** A call that the API server makes to a Service of the install. */
interface ServiceCall {
  readonly caller: Manifest;
  readonly service: Manifest;
  readonly port: unknown;
  /** The Service's entry for that port. */
  readonly entry: JsonObject | undefined;
}

export class ReferenceGraph {
  public readonly targets: Targets;
  public readonly workloads: Workloads;
  private readonly references = new Map<Manifest, Reference[]>();
  /** The objects that have a Secret made, by its `formatObjectName`. */
  private readonly makers = new Map<string, Manifest>();

  /** @param namespace where the objects that name none are applied */
  constructor(
    private readonly objects: readonly Manifest[],
    private readonly namespace?: string,
  ) {
    this.targets = new Targets(objects);
    this.workloads = new Workloads(objects);
    for (const object of objects.filter(
      (one) => isKind(one, 'Certificate') || (isKind(one, 'Service') && one.metadata.annotations),
    )) {
      for (const made of this.referencesOf(object).filter(({ creates }) => creates)) {
        this.makers.set(formatObjectName(made), object);
      }
    }
    for (const object of objects.filter(({ kind }) => kind === 'ExternalSecret' || kind === 'SealedSecret')) {
      const { name, namespace: own = namespace } = object.metadata;
      this.makers.set(
        formatObjectName({ kind: 'Secret', name: stringAt(object, 'spec', 'target', 'name') ?? name, namespace: own }),
        object,
      );
    }
  }

  public referencesOf(object: Manifest): Reference[] {
    if (!this.references.has(object)) {
      const placed = (one: Reference): Reference =>
        one.namespace || knownKind(one.kind, one.group)?.namespaced === false
          ? one
          : { ...one, namespace: this.namespace };
      this.references.set(object, referencesOf(object).map(placed));
    }
    return this.references.get(object)!;
  }

  /** The object itself, or the one that has it made. */
  public providerOf(target: BrokenReference['target']): Manifest | undefined {
    return this.targets.of(target) ?? this.makers.get(formatObjectName(target));
  }

  public calls(): ServiceCall[] {
    return this.objects.filter(isCalling).flatMap((caller) =>
      clientConfigsOf(caller).flatMap((config) => {
        const [name = '', namespace] = ['name', 'namespace'].map((key) => stringAt(config, 'service', key));
        const service = this.targets.of({ kind: 'Service', group: '', name, namespace });
        if (!service || at(service, 'spec', 'type') === 'ExternalName') return [];
        const port = at(config, 'service', 'port') ?? 443;
        return [{ caller, service, port, entry: objectsAt(service, 'spec', 'ports').find((one) => one.port === port) }];
      }),
    );
  }

  /** Each break once. A Service is the holder of those that concern no webhook. */
  public breaks(mayBeFilled: MayBeFilled = () => true): BrokenReference[] {
    const calls = this.calls();
    const called = new Set(calls.map(({ entry }) => entry));
    const all = [
      ...this.objects.filter(mayNeedOthers).flatMap((holder) => this.missingFor(holder, mayBeFilled)),
      ...calls.flatMap((call) => this.breaksOfCall(call)),
      ...this.objects
        .filter((object) => isKind(object, 'Service'))
        .flatMap((service) =>
          objectsAt(service, 'spec', 'ports')
            .filter((entry) => !called.has(entry))
            .flatMap((entry) => this.breaksBehind(service, service, entry))
            // Operators often ship a Service for pods that they start themselves.
            .map((one) => ({ ...one, doubtful: one.doubtful || one.link === 'pods' })),
        ),
    ];
    return [...new Map(all.map((one) => [`${identityOf(one.holder)} ${one.text}`, one])).values()];
  }

  private missingFor(holder: Manifest, mayBeFilled: MayBeFilled): BrokenReference[] {
    return this.referencesOf(holder)
      .filter(
        ({ optional, certainty, kind, name }) =>
          !optional && certainty === 'certain' && !SUPPLIED.test(`${kind}/${name}`),
      )
      .flatMap((target): BrokenReference[] => {
        const provider = this.providerOf(target);
        if (!provider) {
          return [
            {
              holder,
              link: 'object',
              target,
              text: `refers to ${formatObjectName(target)}, which is not in the install`,
              doubtful: false,
            },
          ];
        }
        const held = ['data', 'stringData', 'binaryData'].flatMap((field) =>
          Object.keys(objectAt(provider, field) ?? {}),
        );
        if (held.length === 0 && (this.makers.has(formatObjectName(target)) || mayBeFilled(provider, holder))) {
          return [];
        }
        const source = at(holder, ...target.path.slice(0, -1));
        return [source, ...objectsAt(source, 'items')]
          .flatMap((one) => stringAt(one, 'key') ?? [])
          .filter((key) => !held.includes(key))
          .map((key) => ({
            holder,
            link: 'key',
            target,
            detail: key,
            text: `needs the key ${key} of ${nameOf(provider)}, which has no such key`,
            doubtful: false,
          }));
      });
  }

  private breaksOfCall({ caller, service, port, entry }: ServiceCall): BrokenReference[] {
    if (entry) {
      const behind = this.breaksBehind(caller, service, entry);
      return behind.length > 0 ? behind : this.breaksOfCertificate(caller, service);
    }
    const detail = canonicalJson(port);
    const text = `calls port ${detail} of ${nameOf(service)}, which has no such port`;
    return [{ holder: caller, link: 'port', target: targetOf(service), detail, text, doubtful: false }];
  }

  private breaksBehind(holder: Manifest, service: Manifest, entry: JsonObject): BrokenReference[] {
    if (Object.keys(objectAt(service, 'spec', 'selector') ?? {}).length === 0) return [];
    const subject = holder === service ? '' : `calls ${nameOf(service)}, which `;
    const broken = (
      link: BrokenReference['link'],
      text: string,
      doubtful: boolean,
      detail?: string,
    ): BrokenReference[] => [{ holder, link, target: targetOf(service), detail, text: subject + text, doubtful }];
    const pods = this.workloads.behind(service);
    if (pods.length === 0) return broken('pods', 'selects no pod of the install', this.workloads.all.length === 0);
    const [wanted, detail] = [entry.targetPort || entry.port, canonicalJson(entry.port)];
    const forwards = `forwards to the port ${canonicalJson(wanted)}`;
    if (pods.every((pod) => targetPortOf(entry, pod) === undefined)) {
      return broken('port', `${forwards}, but no container of its pods has a port of that name`, false, detail);
    }
    if (typeof wanted !== 'number') return [];
    const containers = pods.flatMap(containersOf);
    if (
      containers.flatMap(portsOfContainer).includes(wanted) ||
      pods.some((pod) => mentionsName(pod, String(wanted)))
    ) {
      return [];
    }
    const doubtful =
      holder === service ||
      USUAL_PORTS.includes(wanted) ||
      containers.some((one) => objectsAt(one, 'ports').length === 0);
    return broken(
      'target-port',
      `${forwards}, which no container of its pods declares or is told to use`,
      doubtful,
      detail,
    );
  }

  /** The API server checks the serving certificate against the Service's host name. */
  private breaksOfCertificate(holder: Manifest, service: Manifest): BrokenReference[] {
    if (!hasInjectedCa(holder)) return [];
    const host = `${service.metadata.name}.${service.metadata.namespace ?? this.namespace}.svc`;
    const providers = this.workloads
      .behind(service)
      .flatMap((pod) => this.referencesOf(pod))
      .filter(({ kind }) => kind === 'Secret')
      .map((secret) => this.makers.get(formatObjectName(secret)));
    const certificates = providers.filter((one) => one && isKind(one, 'Certificate'));
    const covers = (name: string): boolean => name === host || name === host.replace(/^[^.]+/, '*');
    if (providers.includes(service) || certificates.some((one) => stringsAt(one, 'spec', 'dnsNames').some(covers))) {
      return [];
    }
    const text = `calls ${nameOf(service)}, whose pods mount no certificate that is issued for ${host}`;
    // A pod may also read its certificate through the API, or get it from a CSI driver.
    const doubtful = certificates.length === 0 || !service.metadata.namespace;
    return [{ holder, link: 'certificate', target: targetOf(service), text, doubtful }];
  }
}

function targetOf({ kind, metadata: { name, namespace } }: Manifest): BrokenReference['target'] {
  return { kind, group: '', name, namespace };
}

/** A CRD with one version never calls its conversion webhook. */
function isCalling(object: Manifest): boolean {
  return !isCrd(object) || versionsOf(object).length > 1;
}

/** Leaves out what has no certain reference, and RBAC, which is applied whether or not its roles and subjects exist. */
function mayNeedOthers(object: Manifest): boolean {
  if (podSpecOf(object) || isKind(object, 'Certificate', 'Issuer')) return true;
  return (
    isCalling(object) &&
    isBuiltInGroup(groupOf(object)) &&
    groupOf(object) !== RBAC_GROUP &&
    !isKind(object, 'ConfigMap', 'Service', 'Namespace')
  );
}
