/** What the API server accepts and does not work, as one install shows it. `build`, `review` and `verify` all ask here. */
import {
  at,
  canonicalJson,
  objectAt,
  objectsAt,
  stringAt,
  stringsAt,
  unique,
  type JsonObject,
  type Path,
} from '../../base/json';
import { listed } from '../../base/words';
import { groupKindOf, isKind, nameOf, type Manifest } from '../object/manifest';
import { Grants, subjectOfPods } from '../rbac/grants';
import { readRules } from '../rbac/rules';
import { ReferenceGraph } from '../references/graph';
import { commandLineOf, containersOf, podLabelsOf, podSpecOf, podTemplatePathOf, selects } from '../workloads/pods';
import { Network, type Install } from './network';

export interface InstallFault {
  readonly id: 'lease-missing' | 'probe-port-missing' | 'monitor-port-missing' | 'webhook-cut-off';
  readonly holder: Manifest;
  readonly path?: Path;
  /** The end of a sentence whose subject is the holder. */
  readonly text: string;
  /** What tells it from the holder's other faults of this id. */
  readonly detail: string;
  /**
   * `certain` where the operator cannot work. `likely` where something outside the install may put it right, or less depends on it.
   * `possible` where installs that work are often written so too: it then tells something only if it is new.
   */
  readonly certainty: 'certain' | 'likely' | 'possible';
}

export function installOf(objects: readonly Manifest[]): Install {
  return { objects, graph: new ReferenceGraph(objects), grants: new Grants(objects) };
}

export function faultsOfInstall(install: Install): InstallFault[] {
  const network = new Network(install);
  return [
    ...install.graph.workloads.all.flatMap((workload) => [
      ...leaseFaults(workload, install.grants),
      ...probeFaults(workload),
      ...webhookFaults(workload, network),
    ]),
    ...install.objects.flatMap((object) => monitorFaults(object, install)),
  ];
}

const ELECTION_FLAG = /^--?(?:enable-)?leader-elect(?:ion)?(?:-enabled?)?(?:=(.*))?$/;
const ELECTION_VARIABLE = /^(ENABLE_)?LEADER_ELECT(ION)?(_ENABLED?)?$/;

/** Whether a flag or a variable turns leader election on or off. Undefined where none says. */
export function electsLeader(workload: Manifest): boolean | undefined {
  const settings = containersOf(workload).flatMap((container) => {
    const flags = commandLineOf(container).flatMap((word, index, words) => {
      const flag = ELECTION_FLAG.exec(word);
      return flag ? (flag[1] ?? (words[index + 1] === 'false' ? 'false' : 'true')) : [];
    });
    const variable = objectsAt(container, 'env').find((one) => ELECTION_VARIABLE.test(stringAt(one, 'name') ?? ''));
    return flags.at(-1) ?? stringAt(variable, 'value') ?? [];
  });
  return settings.includes('true') || (settings.includes('false') ? false : undefined);
}

/** Whether a workload may do this to its lock, in some namespace or in the one given. A rule on one object by its name counts too. */
export function mayUseLock(
  grants: Grants,
  workload: Manifest,
  verb: string,
  resource: string,
  namespace?: string,
): boolean {
  const subject = subjectOfPods(workload);
  const [access, group] = [grants.accessOf(subject), resource === 'leases' ? 'coordination.k8s.io' : ''];
  const rules = grants.heldBy(subject).flatMap(({ sources }) => sources.flatMap(readRules));
  return [undefined, ...rules.flatMap((rule) => stringsAt(rule, 'resourceNames'))].some((name) =>
    access[namespace === undefined ? 'allowsSomewhere' : 'allows']({ namespace, verb, group, resource, name }),
  );
}

function leaseFaults(holder: Manifest, grants: Grants): InstallFault[] {
  if (!electsLeader(holder)) return [];
  const subject = subjectOfPods(holder);
  const held = grants.heldBy(subject);
  const may = (resource: string, namespace?: string): boolean =>
    ['get', 'update'].every((verb) => mayUseLock(grants, holder, verb, resource, namespace));
  if (held.some(({ unknown }) => unknown.length > 0) || may('leases', holder.metadata.namespace)) return [];
  // Older programs lock a ConfigMap or Endpoints, and a flag may name another namespace. An account with no role gets them elsewhere.
  const hasOtherLock = ['leases', 'configmaps', 'endpoints'].some((resource) => may(resource));
  const certainty = hasOtherLock || held.length === 0 ? 'possible' : 'certain';
  const text = `elects a leader, but ${subject} may not get and update a Lease in its namespace, so it may run and never reconcile`;
  return [{ id: 'lease-missing', holder, text, detail: '', certainty }];
}

const HEALTH_FLAG = /^--?[\w.-]*(?:health|probe)[\w.-]*(?:addr|address|port)[= ](?:\S*:)?(\d+)$/i;

function probeFaults(holder: Manifest): InstallFault[] {
  const containers = containersOf(holder);
  return objectsAt(podSpecOf(holder), 'containers').flatMap((container, index) =>
    ['startupProbe', 'readinessProbe', 'livenessProbe'].flatMap((probe) =>
      ['httpGet', 'tcpSocket', 'grpc'].flatMap((handler): InstallFault[] => {
        const port = at(container, probe, handler, 'port');
        const [why, certainty] = (port == null ? undefined : whyNotListening(port, container, containers)) ?? [];
        if (!certainty) return [];
        const name = stringAt(container, 'name');
        const text = `has a ${probe} on the port ${canonicalJson(port)} in its container ${name}, ${why}`;
        const path = [...podTemplatePathOf(holder)!, 'spec', 'containers', index, probe];
        // The kubelet leaves a container running whose liveness probe it cannot make.
        const isMild = certainty === 'certain' && probe === 'livenessProbe';
        return [
          {
            id: 'probe-port-missing',
            holder,
            path,
            text,
            detail: `${name} ${probe}`,
            certainty: isMild ? 'likely' : certainty,
          },
        ];
      }),
    ),
  );
}

function whyNotListening(
  port: unknown,
  container: JsonObject,
  all: readonly JsonObject[],
): [string, InstallFault['certainty']] | undefined {
  const named = objectsAt(container, 'ports').find(({ name }) => name === port)?.containerPort;
  const number = canonicalJson(named ?? port).replaceAll('"', '');
  if (!/^\d+$/.test(number)) return ['which has no port of that name', 'certain'];
  const settings = all.flatMap((one) => [
    ...commandLineOf(one),
    ...objectsAt(one, 'env').map((variable) => stringAt(variable, 'value') ?? ''),
  ]);
  if (settings.some((text) => text.split(/\D+/).includes(number))) return undefined;
  const told = commandLineOf(container)
    .flatMap((word, index, words) => [word, `${word} ${words[index + 1]}`])
    .map((text) => HEALTH_FLAG.exec(text)?.[1])
    .find(Boolean);
  if (told) return [`which is told to answer probes on the port ${told}`, 'likely'];
  const isDeclared = all.some((one) =>
    objectsAt(one, 'ports').some(({ containerPort }) => containerPort === Number(number)),
  );
  return isDeclared ? undefined : ['which neither declares that port nor is told to use it', 'possible'];
}

function webhookFaults(holder: Manifest, network: Network): InstallFault[] {
  return network
    .blocked(holder)
    .filter(({ need }) => need.vital && need.direction.type === 'Ingress')
    .map(({ need: { what }, policies }) => {
      const text = `is isolated by ${listed(policies.map(nameOf), 3)}, and no rule allows its traffic ${what}`;
      return { id: 'webhook-cut-off', holder, text, detail: what, certainty: 'likely' };
    });
}

function monitorFaults(holder: Manifest, { objects, graph }: Install): InstallFault[] {
  const ofPods = groupKindOf(holder) === 'monitoring.coreos.com/PodMonitor';
  if (!ofPods && groupKindOf(holder) !== 'monitoring.coreos.com/ServiceMonitor') return [];
  const given = stringsAt(holder, 'spec', 'namespaceSelector', 'matchNames');
  const isInReach = ({ metadata }: Manifest): boolean =>
    at(holder, 'spec', 'namespaceSelector', 'any') === true ||
    (given.length > 0 ? given : [holder.metadata.namespace]).includes(metadata.namespace);
  const selector = objectAt(holder, 'spec', 'selector');
  const targets = (ofPods ? graph.workloads.all : objects.filter((one) => isKind(one, 'Service'))).filter(
    (one) => isInReach(one) && selects(selector, ofPods ? podLabelsOf(one) : (one.metadata.labels ?? {})),
  );
  const id = 'monitor-port-missing';
  if (targets.length === 0) {
    const text = `selects no ${ofPods ? 'pod' : 'Service'} of the install, so it may scrape nothing`;
    return [{ id, holder, path: ['spec', 'selector'], text, detail: '', certainty: 'possible' }];
  }
  const ports = targets.flatMap((one) =>
    ofPods ? containersOf(one).flatMap((container) => objectsAt(container, 'ports')) : objectsAt(one, 'spec', 'ports'),
  );
  const list = ofPods ? 'podMetricsEndpoints' : 'endpoints';
  return objectsAt(holder, 'spec', list).flatMap(({ port }, index): InstallFault[] => {
    if (typeof port !== 'string' || ports.some(({ name }) => name === port)) return [];
    const text = `scrapes the port ${canonicalJson(port)}, which ${listed(unique(targets.map(nameOf)), 3)} does not have`;
    return [{ id, holder, path: ['spec', list, index, 'port'], text, detail: port, certainty: 'likely' }];
  });
}
