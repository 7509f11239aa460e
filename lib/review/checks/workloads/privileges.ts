/** Finds what a pod may newly do on its node. */
import { at, objectAt, objectsAt, stringAt, stringsAt, unique, type JsonObject } from '../../../base/json';
import { isKind, type Manifest } from '../../../kube/object/manifest';
import {
  containersOf,
  podSpecOf,
  podTemplateOf,
  podTemplatePathOf,
  serviceAccountOf,
} from '../../../kube/workloads/pods';
import type { Pair } from '../../pair';
import { numberOf, textOf } from '../../values';

/** A container's setting, or else its pod's. */
function setting(pod: unknown, container: JsonObject, ...path: string[]): unknown {
  return at(container, 'securityContext', ...path) ?? at(pod, 'securityContext', ...path);
}

function when(condition: unknown, text: string): string[] {
  return condition ? [text] : [];
}

function powersOfPod(workload: Manifest | undefined): string[] {
  const pod = workload && podSpecOf(workload);
  const annotations = Object.entries(objectAt(workload && podTemplateOf(workload), 'metadata', 'annotations') ?? {});
  return [
    ...['hostNetwork', 'hostPID', 'hostIPC', 'shareProcessNamespace'].filter((field) => at(pod, field) === true),
    ...objectsAt(pod, 'volumes').flatMap(({ hostPath }) => when(hostPath, `hostPath ${textOf(at(hostPath, 'path'))}`)),
    ...objectsAt(pod, 'securityContext', 'sysctls').map(({ name }) => `sysctl ${textOf(name)}`),
    ...annotations.flatMap(([key, value]) =>
      when(key.includes('apparmor') && value === 'unconfined', `${key} unconfined`),
    ),
  ];
}

function powersOfContainer(pod: unknown, container: JsonObject): string[] {
  const value = (...path: string[]): unknown => setting(pod, container, ...path);
  const hostPaths = new Map(objectsAt(pod, 'volumes').map(({ name, hostPath }) => [name, at(hostPath, 'path')]));
  const writable = objectsAt(container, 'volumeMounts').filter(
    ({ name, readOnly }) => hostPaths.get(name) && readOnly !== true,
  );
  const handlers = [
    ...['startupProbe', 'readinessProbe', 'livenessProbe'].map((probe) => container[probe]),
    ...['postStart', 'preStop'].map((hook) => at(container, 'lifecycle', hook)),
  ];
  return [
    ...when(value('privileged'), 'privileged'),
    ...when(value('allowPrivilegeEscalation'), 'allowPrivilegeEscalation'),
    ...stringsAt(container, 'securityContext', 'capabilities', 'add').map((name) => `capability ${name}`),
    ...when(value('runAsUser') === 0, 'runAsUser 0'),
    ...when(value('runAsGroup') === 0, 'runAsGroup 0'),
    ...when(value('procMount') === 'Unmasked', 'procMount Unmasked'),
    ...['seccompProfile', 'appArmorProfile'].flatMap((profile) =>
      when(value(profile, 'type') === 'Unconfined', `${profile} Unconfined`),
    ),
    ...when(value('seLinuxOptions', 'type'), `SELinux type ${textOf(value('seLinuxOptions', 'type'))}`),
    ...when(value('windowsOptions', 'hostProcess'), 'hostProcess'),
    ...unique(
      handlers.flatMap((one) => ['httpGet', 'tcpSocket'].flatMap((kind) => stringAt(one, kind, 'host') || [])),
    ).map((host) => `a probe or hook that calls the host ${host}`),
    ...writable.map(({ name }) => `write access to hostPath ${textOf(hostPaths.get(name))}`),
  ];
}

function guardsOfContainer(pod: unknown, container: JsonObject): string[] {
  const value = (...path: string[]): unknown => setting(pod, container, ...path);
  const confined = (profile: string): boolean =>
    ['RuntimeDefault', 'Localhost'].includes(textOf(value(profile, 'type')));
  return [
    ...when(value('allowPrivilegeEscalation') === false, 'allowPrivilegeEscalation false'),
    ...when(value('runAsNonRoot') === true || numberOf(value('runAsUser')) > 0, 'runAsNonRoot'),
    ...when(value('readOnlyRootFilesystem'), 'readOnlyRootFilesystem'),
    ...['seccompProfile', 'appArmorProfile'].filter(confined),
    ...stringsAt(container, 'securityContext', 'capabilities', 'drop').map((name) => `capability drop ${name}`),
    ...['automountServiceAccountToken', 'hostUsers'].flatMap((field) =>
      when(at(pod, field) === false, `${field} false`),
    ),
  ];
}

export function checkPrivileges(pair: Pair): void {
  const { before, after } = pair;
  if (isKind(after, 'Namespace')) checkPodSecurityLevel(pair);
  const template = podTemplatePathOf(after);
  if (!template) return;
  const report = (
    who: string,
    gained: readonly string[],
    lost: readonly string[],
    ...path: (string | number)[]
  ): void => {
    const parts = [
      ...when(gained.length, `gains ${gained.join(', ')}`),
      ...when(lost.length, `loses ${lost.join(', ')}`),
    ];
    if (parts.length === 0) return;
    pair.report({
      rule: 'pod-privilege',
      message: `${who} ${parts.join(' and ')}`,
      facts: [who, gained, lost],
      path: [...template, 'spec', ...path],
    });
  };

  const had = powersOfPod(before);
  report(
    'the pod',
    powersOfPod(after)
      .filter((power) => !had.includes(power))
      .sort(),
    [],
  );
  const [oldAccount, newAccount] = [before && serviceAccountOf(before), serviceAccountOf(after)];
  if (oldAccount && newAccount && oldAccount !== newAccount) {
    report(
      'the pod',
      [`the permissions of ServiceAccount ${newAccount}, in place of ${oldAccount}`],
      [],
      'serviceAccountName',
    );
  }

  const [oldPod, newPod, olds] = [before && podSpecOf(before), podSpecOf(after), before ? containersOf(before) : []];
  for (const list of ['containers', 'initContainers']) {
    objectsAt(newPod, list).forEach((container, index) => {
      // A new or renamed container is held to what all the old ones had in common.
      const same = olds.filter(({ name }) => name === container.name);
      const models = same.length > 0 ? same : olds;
      const common = (of: typeof powersOfContainer): string[] =>
        models.length === 0
          ? []
          : models.map((model) => of(oldPod, model)).reduce((a, b) => a.filter((item) => b.includes(item)));
      const [powers, guards] = [common(powersOfContainer), guardsOfContainer(newPod, container)];
      const keeps = (guard: string): boolean =>
        guards.includes(guard) || (guard.startsWith('capability') && guards.includes('capability drop ALL'));
      const gained = powersOfContainer(newPod, container).filter((power) => !powers.includes(power));
      const lost = common(guardsOfContainer).filter((guard) => !keeps(guard));
      report(`container ${textOf(container.name)}`, gained.sort(), lost.sort(), list, index, 'securityContext');
    });
  }
}

function checkPodSecurityLevel(pair: Pair): void {
  const strictness = (level: unknown): number => ['baseline', 'restricted'].indexOf(textOf(level));
  const path = ['metadata', 'labels', 'pod-security.kubernetes.io/enforce'];
  if (!pair.before && at(pair.after, ...path) === 'privileged') {
    pair.report({ rule: 'pod-privilege', message: 'is new, and admits privileged pods', facts: 'privileged', path });
  }
  for (const change of pair.changes(...path)) {
    if (change.after === 'privileged' || strictness(change.after) < strictness(change.before)) {
      pair.explain(change, 'pod-privilege');
    }
  }
}
