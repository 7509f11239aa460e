/** Turns webhooks, conversions and APIServices into a ClusterServiceVersion's definitions, each wired to the Deployment that serves it. */
import { atOption, OpsynthError } from '../../../base/errors';
import {
  at,
  canonicalJson,
  clone,
  ensureObject,
  groupBy,
  objectAt,
  objectsAt,
  stringAt,
  stringsAt,
  type JsonObject,
} from '../../../base/json';
import { listed } from '../../../base/words';
import { about } from '../../../kube/object/about';
import {
  annotate,
  clientConfigsOf,
  edited,
  isCrd,
  isKind,
  isWebhookConfiguration,
  nameOf,
  type Manifest,
} from '../../../kube/object/manifest';
import { fitName, NAMESPACE_LABEL } from '../../../kube/object/names';
import { isBinding, roleRefOf } from '../../../kube/rbac/rules';
import { podLabelsOf, selects, servesPodsOf } from '../../../kube/workloads/pods';
import type { InstallMode } from '../../../operator/construct/props';
import { describing } from './apis';
import type { BundleDraft } from './draft';
import { handOverCertificates, injectCa, serviceNameOf, type ApiServerCall } from './serving';

export interface Servers {
  readonly webhooks: JsonObject[];
  readonly apiServices: JsonObject[];
  /** The CRDs that OLM converts, which must be in the bundle of their server. */
  readonly converted: ReadonlySet<string>;
  /** Whether some Deployment serves calls that OLM does not manage, and so keeps a certificate of its own. */
  readonly ownCertificates: boolean;
}

/** `conversionBarred` and `misfits` are reasons why OLM cannot be left to run conversion webhooks, and those of some Deployments. */
export function takeServers(
  draft: BundleDraft,
  conversionBarred: string | undefined,
  misfits?: ReadonlyMap<Manifest, string>,
): Servers {
  const calls = callsOf(draft);
  const reasons = reasonsToKeep(draft, calls, conversionBarred, misfits);
  for (const { caller, deployment, service } of calls.filter((call) => reasons.has(call.caller))) {
    if (!isCrd(caller)) draft.toExtras(caller, reasons.get(caller)!);
    else if (deployment) injectCa(draft, caller, service!);
    else {
      draft.warn(
        'olm-conversion-server-missing',
        caller,
        `OLM does not set up its conversion webhook, because ${reasons.get(caller)}`,
        "make sure that the webhook's server and CA certificate exist",
      );
    }
  }
  const served = calls.filter(({ caller }) => !reasons.has(caller));
  const ports = new Ports();
  const names = new Set<string>();
  const webhooks = served
    .filter(({ webhook }) => webhook)
    .map((call) => admissionDefinition(draft, call, ports, names));
  for (const some of groupBy(served, ({ caller }) => nameOf(caller)).values()) reportLostFilters(draft, some);
  const conversions = served.filter(({ caller }) => isCrd(caller));
  webhooks.push(...conversionDefinitions(draft, conversions, ports, names));
  const apiServices = served
    .filter(({ caller }) => isKind(caller, 'APIService'))
    .flatMap(({ caller }) => publishedApis(draft, caller));
  for (const { caller } of served) if (!isCrd(caller)) draft.left.delete(caller);
  for (const deployment of draft.deployments.keys()) {
    const own = served.filter((call) => call.deployment === deployment);
    if (own.length === 0) continue;
    separatePods(draft, deployment, own[0]!.service!);
    handOverCertificates(draft, deployment, own);
    if (own.some(({ caller }) => isKind(caller, 'APIService'))) dropAuthBindings(draft, deployment);
  }
  const ownCertificates = calls.some(({ caller, deployment }) => deployment && reasons.has(caller));
  return {
    webhooks,
    apiServices,
    ownCertificates,
    converted: new Set(conversions.map(({ caller }) => caller.metadata.name)),
  };
}

/** The modes that remain for a bundle in which OLM runs a conversion webhook. */
export function limitModesForConversion(
  draft: BundleDraft,
  modes: readonly InstallMode[],
  { converted }: Servers,
): InstallMode[] {
  if (converted.size === 0 || modes.length === 1) return [...modes];
  if (!draft.options.installModes) return ['AllNamespaces'];
  const cause = `OLM converts CRDs (${listed(converted, 3)}) only for a bundle whose one mode is AllNamespaces`;
  throw new OpsynthError(
    atOption('outputs', 'olm', 'installModes'),
    cause,
    "claim that mode alone, or set 'outputs.olm.webhooks: extras'",
  );
}

function callsOf(draft: BundleDraft): ApiServerCall[] {
  const services = draft.leftOf((object) => isKind(object, 'Service') && draft.views.isHome(object));
  return draft
    .leftOf((object) => clientConfigsOf(object).length > 0)
    .flatMap((caller) =>
      clientConfigsOf(caller).map((config): ApiServerCall => {
        const webhook = isWebhookConfiguration(caller)
          ? objectsAt(caller, 'webhooks').find(({ clientConfig }) => clientConfig === config)
          : undefined;
        const { name, namespace } = objectAt(config, 'service') ?? {};
        const service = services.find(
          ({ metadata }) => metadata.name === name && (metadata.namespace ?? namespace) === namespace,
        );
        return { caller, config, webhook, service, deployment: service && findServer(draft, service) };
      }),
    );
}

function findServer(draft: BundleDraft, service: Manifest): Manifest | undefined {
  const servers = [...draft.deployments.keys()].filter((deployment) => servesPodsOf(service, deployment));
  const named =
    draft.views.built.bundle && servers.find((deployment) => serviceNameOf(deployment) === service.metadata.name);
  if (named ?? servers.length < 2) return named ?? servers[0];
  const cause = `it selects the pods of ${listed(servers.map(nameOf))}, and OLM wires a webhook to one Deployment`;
  throw new OpsynthError(
    about(service),
    cause,
    "give each Deployment's pods a label of their own, and select it in the Service",
  );
}

/** For each caller that OLM cannot manage, why. A pod has one certificate, so all that it serves goes the same way. */
function reasonsToKeep(
  draft: BundleDraft,
  calls: readonly ApiServerCall[],
  conversionBarred: string | undefined,
  misfits: ReadonlyMap<Manifest | undefined, string> | undefined,
): Map<Manifest, string> {
  const reasons = new Map<Manifest, string>();
  for (const call of calls) {
    const reason =
      draft.options.webhooks === 'extras' && call.deployment
        ? "'outputs.olm.webhooks' is 'extras'"
        : (obstacleTo(draft, call, conversionBarred) ?? misfits?.get(call.deployment));
    if (reason) reasons.set(call.caller, reason);
  }
  for (let size = -1; size !== reasons.size;) {
    size = reasons.size;
    const kept = new Map(
      calls
        .filter(({ caller, deployment }) => deployment && reasons.has(caller))
        .map(({ caller, deployment }) => [deployment, caller]),
    );
    for (const { caller, deployment } of calls) {
      if (kept.has(deployment) && !reasons.has(caller)) {
        reasons.set(
          caller,
          `it shares its certificate with ${nameOf(kept.get(deployment)!)}, which OLM does not manage`,
        );
      }
    }
  }
  return reasons;
}

function obstacleTo(
  draft: BundleDraft,
  { caller, webhook, deployment }: ApiServerCall,
  conversionBarred: string | undefined,
): string | undefined {
  if (!deployment) return 'no Deployment of the bundle serves it';
  if (serviceNameOf(deployment).length > 63) {
    return `the name of ${nameOf(deployment)} is too long for the Service that OLM would name after it`;
  }
  if (isCrd(caller)) {
    return (
      conversionBarred ??
      (at(caller, 'spec', 'preserveUnknownFields') === true ? 'it preserves unknown fields' : undefined)
    );
  }
  if (!webhook) {
    return publishedApis(draft, caller).length > 0
      ? undefined
      : 'OLM needs the kinds of an APIService, which the source does not give';
  }
  for (const rule of objectsAt(webhook, 'rules')) {
    const [groups, resources] = [stringsAt(rule, 'apiGroups'), stringsAt(rule, 'resources')];
    const barred = groups.find((group) => ['*', 'operators.coreos.com', 'olm.operatorframework.io'].includes(group));
    if (barred) return `OLM refuses a webhook on the API group '${barred}'`;
    const onWebhooks =
      groups.includes('admissionregistration.k8s.io') &&
      resources.some((name) => /^\*$|webhookconfigurations?$/i.test(name));
    if (onWebhooks) return 'OLM refuses a webhook on webhook configurations';
  }
  return undefined;
}

function publishedApis(draft: BundleDraft, apiService: Manifest): JsonObject[] {
  const owned = objectsAt(draft.views.built.bundle?.listing, 'spec', 'apiservicedefinitions', 'owned');
  return owned
    .filter(({ group, version }) => `${String(version)}.${String(group)}` === apiService.metadata.name)
    .map((entry) => {
      const { name, group, version, kind, deploymentName, containerPort } = entry;
      return { ...describing(entry), name, group, version, kind, deploymentName, containerPort };
    });
}

/** The ports of the Service that OLM makes for each Deployment. Two of the source's Services may have had the same one. */
class Ports {
  private readonly targets = new Map<string, unknown>();

  public of({ config, service, deployment }: ApiServerCall): {
    deploymentName: string;
    containerPort: number;
    targetPort: unknown;
  } {
    const deploymentName = deployment!.metadata.name;
    let containerPort = Number(at(config, 'service', 'port') ?? 443);
    const targetPort =
      objectsAt(service, 'spec', 'ports').find(({ port }) => port === containerPort)?.targetPort ?? containerPort;
    while ((this.targets.get(`${deploymentName}:${containerPort}`) ?? targetPort) !== targetPort) containerPort++;
    this.targets.set(`${deploymentName}:${containerPort}`, targetPort);
    return { deploymentName, containerPort, targetPort };
  }
}

/** OLM wants each name once, whatever the type, and makes a label of it. */
function freeName(wanted: string, names: Set<string>): string {
  const fit = (name: string): string =>
    name.length <= 63 ? name : `${fitName(name.replaceAll('.', '-'), 49)}.webhook.local`;
  let name = fit(wanted);
  for (let count = 2; names.has(name); count++) name = fit(wanted.replace(/^[^.]*/, `$&-${count}`));
  names.add(name);
  return name;
}

function admissionDefinition(draft: BundleDraft, call: ApiServerCall, ports: Ports, names: Set<string>): JsonObject {
  const { caller, config } = call;
  const {
    name,
    clientConfig: _config,
    namespaceSelector: _selector,
    matchConditions: _conditions,
    ...settings
  } = call.webhook!;
  const generateName = freeName(String(name), names);
  if (generateName !== name) {
    draft.changes.push(
      `${nameOf(caller)}: the webhook ${String(name)} is renamed to ${generateName}, because OLM needs short, distinct names`,
    );
  }
  const type = caller.kind.startsWith('Mutating') ? 'MutatingAdmissionWebhook' : 'ValidatingAdmissionWebhook';
  const defaults = { admissionReviewVersions: ['v1beta1'], sideEffects: 'None' };
  return clone({
    ...defaults,
    ...clone(settings),
    type,
    generateName,
    ...ports.of(call),
    webhookPath: stringAt(config, 'service', 'path'),
  });
}

/** @param calls those of one configuration */
function reportLostFilters(draft: BundleDraft, calls: readonly ApiServerCall[]): void {
  const losing = {
    namespaceSelector: calls.filter(({ webhook }) => narrowsFurther(draft, webhook?.namespaceSelector)),
    matchConditions: calls.filter(({ webhook }) => at(webhook, 'matchConditions', 0)),
  };
  for (const [field, some] of Object.entries(losing)) {
    if (some.length === 0) continue;
    const names = listed(
      some.map(({ webhook }) => String(webhook!.name)),
      3,
    );
    const cause = `OLM drops the ${field} of ${names}, so ${some.length > 1 ? 'these webhooks are' : 'this webhook is'} called in every namespace that the operator watches`;
    for (const { deployment } of some) draft.misfits.set(deployment!, `OLM would drop the ${field} of ${names}`);
    draft.warn('olm-webhook-filter-dropped', calls[0]!.caller, cause, "to keep it, set 'outputs.olm.webhooks: extras'");
  }
}

/** Whether a selector says more than which namespaces are watched, which OLM says itself. */
function narrowsFurther({ views: { built } }: BundleDraft, selector: unknown): boolean {
  const reach = canonicalJson({ key: NAMESPACE_LABEL, operator: 'In', values: built.watchNamespaces });
  return (
    Object.keys(objectAt(selector, 'matchLabels') ?? {}).length > 0 ||
    objectsAt(selector, 'matchExpressions').some((one) => canonicalJson(one) !== reach)
  );
}

/** One definition for all the CRDs that are converted at one address. */
function conversionDefinitions(
  draft: BundleDraft,
  calls: readonly ApiServerCall[],
  ports: Ports,
  names: Set<string>,
): JsonObject[] {
  const definitions = new Map<string, JsonObject & { conversionCRDs: string[] }>();
  for (const call of calls) {
    const { caller, config, deployment } = call;
    const conversion = objectAt(caller, 'spec', 'conversion');
    const admissionReviewVersions = at(conversion, 'webhook', 'conversionReviewVersions') ??
      at(conversion, 'conversionReviewVersions') ?? ['v1beta1'];
    const address = {
      ...ports.of(call),
      webhookPath: stringAt(config, 'service', 'path') ?? '/',
      admissionReviewVersions,
    };
    const key = canonicalJson(address);
    if (!definitions.has(key)) {
      const generateName = freeName(`convert.${stringAt(caller, 'spec', 'group')}`, names);
      definitions.set(key, {
        type: 'ConversionWebhook',
        generateName,
        ...address,
        sideEffects: 'None',
        conversionCRDs: [],
      });
    }
    definitions.get(key)!.conversionCRDs.push(caller.metadata.name);
    // OLM applies a CRD before it wires the webhook. With no conversion meanwhile, objects would be stored in the wrong version.
    draft.left.set(
      caller,
      edited(draft.left.get(caller)!, (copy) => {
        for (const name of Object.keys(copy.metadata.annotations ?? {})) {
          if (/\/inject-/.test(name)) annotate(copy, name, undefined);
        }
        const wired = clientConfigsOf(copy)[0]!;
        delete wired.caBundle;
        Object.assign(ensureObject(wired, 'service'), {
          name: serviceNameOf(deployment!),
          port: address.containerPort,
        });
      }),
    );
  }
  return [...definitions.values()];
}

/** OLM's Service selects by the Deployment's `matchLabels`, which must then match no other pods. */
function separatePods(draft: BundleDraft, deployment: Manifest, service: Manifest): void {
  const selector = ensureObject(draft.deployments.get(deployment)!, 'spec', 'selector');
  const matchLabels = objectAt(selector, 'matchLabels') ?? {};
  const others = draft.views.built.objects.filter(
    (other) => other !== deployment && draft.views.isHome(other) && Object.keys(podLabelsOf(other)).length > 0,
  );
  const precise = { ...matchLabels, ...objectAt(service, 'spec', 'selector') };
  const overlaps =
    Object.keys(matchLabels).length === 0 || others.some((other) => selects({ matchLabels }, podLabelsOf(other)));
  if (!overlaps || Object.keys(precise).length === Object.keys(matchLabels).length) return;
  selector.matchLabels = precise;
  draft.changes.push(
    `${nameOf(deployment)}: its selector gains the labels of ${nameOf(service)}, because OLM sends webhook calls to every pod that the selector matches`,
  );
}

/** OLM binds these for the server of an APIService. */
function dropAuthBindings(draft: BundleDraft, deployment: Manifest): void {
  const isOurs = (object: Manifest): boolean =>
    isBinding(object) && object.metadata.name.startsWith(`${serviceNameOf(deployment)}-auth-`);
  for (const binding of draft.leftOf(isOurs)) {
    if (/auth-delegator$|authentication-reader$/.test(roleRefOf(binding).name)) draft.left.delete(binding);
  }
}
