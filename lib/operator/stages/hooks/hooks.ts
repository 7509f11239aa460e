/**
 * Makes hooks do the same under Helm, Argo CD, Flux and kubectl. Argo CD deletes a hook and makes it anew at each sync,
 * and the last two apply it like any other object. So only Jobs and Pods stay hooks, with the access that they are given.
 */
import { at, objectAt, stringsAt } from '../../../base/json';
import type { Warn } from '../../../diagnostics/warning';
import { about } from '../../../kube/object/about';
import { annotate, edited, isKind, type Manifest } from '../../../kube/object/manifest';
import {
  ARGO_HOOK,
  ARGO_HOOK_POLICY,
  eventsOf,
  FLUX_FORCE,
  HOOK,
  HOOK_POLICY,
  HOOK_WEIGHT,
  isHook,
  isTemporary,
  itemsOf,
  runsOnce,
  SYNC_WAVE,
  turnsOf,
} from '../../../kube/ordering/hooks';
import { isCustom, Prerequisites } from '../../../kube/ordering/prerequisites';
import {
  addOptions,
  annotateIfAbsent,
  isKeptByHelm,
  isStore,
  protectFromPruning,
} from '../../../kube/ordering/pruning';
import { isBinding, isRole, readRules, roleRefOf, Roles } from '../../../kube/rbac/rules';
import { podSpecOf } from '../../../kube/workloads/pods';
import type { Transform } from '../../pipeline/rendering';
import { wavesOfHooks } from './waves';

export const withHooks: Transform = (objects, { warn }) => {
  if (!objects.some(isHook)) return objects;
  const prerequisites = new Prerequisites(objects);
  const hooks = objects.filter((object) => turnsOf(object).length > 0);
  const runs = hooks.filter(runsOnce);
  const [ofRuns, ofOthers] = [runs, objects.filter((one) => podSpecOf(one) && !runs.includes(one))].map((workloads) =>
    prerequisites.withAllOf(workloads),
  );
  const access = hooks.filter(
    (one) => isAccess(one) && !isKeptByHelm(one) && (isTemporary(one) || (ofRuns!.has(one) && !ofOthers!.has(one))),
  );
  const staying = new Set([...runs, ...access]);
  const ordinary = new Set(hooks.filter((hook) => !staying.has(hook)));
  // Helm runs a pre- hook before it applies any ordinary object. Where one needs such an object, Helm gets no hooks at all.
  const isEarly = (hook: Manifest): boolean => eventsOf(hook).includes('pre-install');
  const forHelm = !runs.some(
    (run) =>
      (isEarly(run) && [...ordinary].some(isEarly)) ||
      (eventsOf(run).includes('pre-upgrade') &&
        [...prerequisites.withAllOf([run])].some((one) => ordinary.has(one) && !isKind(one, 'Namespace'))),
  );
  for (const run of runs) warnOfOrder(run, warn);
  warnOfAccess(access, objects, forHelm, warn);
  const waves = wavesOfHooks(objects);
  return objects.map((object) => {
    if ((!isHook(object) && !waves.has(object)) || itemsOf(object, ARGO_HOOK).join() === 'Skip') return object;
    return edited(object, (copy) => {
      if (staying.has(object)) keepHook(copy, forHelm);
      else if (ordinary.has(object) || isStore(object)) makeOrdinary(copy);
      else if (isHook(object)) keepFromInstall(copy, warn);
      if (waves.has(object)) annotate(copy, SYNC_WAVE, waves.get(object)?.toString());
    });
  });
};

function isAccess(object: Manifest): boolean {
  return isRole(object) || isBinding(object) || isKind(object, 'ServiceAccount', 'NetworkPolicy');
}

function keepHook(hook: Manifest, forHelm: boolean): void {
  // PreSync would come before every ordinary object, even one that the hook needs. A wave of the phase Sync does not.
  const turns = runsOnce(hook) ? turnsOf(hook).map((turn) => turn.replace('PreSync', 'Sync')) : ['Sync'];
  const others = itemsOf(hook, ARGO_HOOK).filter((phase) => !turnsOf(hook).includes(phase));
  annotate(hook, ARGO_HOOK, [...new Set([...turns, ...others])].join(','));
  const events = forHelm ? eventsOf(hook).filter((event) => !/delete|test/.test(event)) : [];
  // A Job gets another name whenever it changes, and nothing would delete a hook under its last name.
  if (runsOnce(hook) || isTemporary(hook)) {
    addOptions(hook, ARGO_HOOK_POLICY, 'BeforeHookCreation', 'HookSucceeded');
    addOptions(hook, HOOK_POLICY, 'before-hook-creation', 'hook-succeeded');
  }
  if (events.length > 0) annotate(hook, HOOK, events.join(','));
  else for (const key of [HOOK, HOOK_POLICY, HOOK_WEIGHT]) annotate(hook, key, undefined);
  if (!runsOnce(hook)) return;
  annotateIfAbsent(hook, FLUX_FORCE, 'enabled');
  // Flux would run the Job again each time that it is gone, and before 2.8 could miss that it had succeeded.
  delete objectAt(hook, 'spec')?.ttlSecondsAfterFinished;
}

function makeOrdinary(object: Manifest): void {
  if (!isHook(object)) return;
  // Helm deletes no hook when a release is upgraded or uninstalled, and charts use that to keep a password or a database.
  const isKept = eventsOf(object).length > 0 && !isTemporary(object);
  if (isKept && (isKind(object, 'Secret') || isCustom(object))) protectFromPruning(object);
  for (const key of [HOOK, HOOK_POLICY, HOOK_WEIGHT, ARGO_HOOK, ARGO_HOOK_POLICY]) annotate(object, key, undefined);
}

/** A hook that has no turn in an install. Helm's are left out of a source, so this is Argo CD's own, or written in code. */
function keepFromInstall(hook: Manifest, warn: Warn): void {
  const events = [...itemsOf(hook, ARGO_HOOK), ...eventsOf(hook)];
  annotateIfAbsent(hook, 'kustomize.toolkit.fluxcd.io/ssa', 'Ignore');
  if (!runsOnce(hook) || !events.some((event) => /delete|rollback|fail$/i.test(event))) return;
  warn({
    id: 'hook-argo-delete',
    ...about(hook),
    cause: `this hook is meant for ${events.join(', ')}. Flux is told to skip it, but kubectl would run it at install`,
    remedy: "unless only Argo CD or Helm applies this output, leave it out with 'exclude'",
    stops: true,
  });
}

function warnOfOrder(run: Manifest, warn: Warn): void {
  const events = eventsOf(run);
  const [atInstall, atUpgrade] = ['-install', '-upgrade'].map((end) => events.some((event) => event.endsWith(end)));
  const hasOneTry = at(run, 'spec', 'backoffLimit') === 0 || at(run, 'spec', 'restartPolicy') === 'Never';
  const doubts = [
    atUpgrade && !atInstall && 'Helm runs this hook only at an upgrade, but here it also runs at the first install',
    atInstall && !atUpgrade && 'Helm runs this hook only at the first install, but here it also runs at upgrades',
    hasOneTry && 'kubectl and Flux start this hook along with everything else, and it is not tried a second time',
  ].filter(Boolean);
  if (doubts.length === 0) return;
  warn({
    id: 'hook-order',
    ...about(run),
    cause: doubts.join('; '),
    remedy: "check that it can run at any time, or turn it off with the chart's values or 'exclude'",
  });
}

function warnOfAccess(access: readonly Manifest[], objects: readonly Manifest[], forHelm: boolean, warn: Warn): void {
  const temporary = access.filter(isTemporary);
  const roles = new Roles(objects);
  for (const binding of objects.filter(isBinding)) {
    const { kind, name } = roleRefOf(binding);
    if (!temporary.some((one) => one === binding || (one.kind === kind && one.metadata.name === name))) continue;
    if (onlySetsUpCertificate(binding, roles)) continue;
    warn({
      id: 'hook-access-stays',
      ...about(binding),
      cause: `it grants ${kind}/${name} only until the hooks have run, but under ${forHelm ? '' : 'Helm, '}kubectl and Flux it stays for good`,
      remedy: "check that its account may keep those rights, or turn the hook off with the chart's values or 'exclude'",
    });
  }
}

/** Whether a binding gives no more than it takes to keep a certificate in a Secret, and its CA in a webhook configuration. */
function onlySetsUpCertificate(binding: Manifest, roles: Roles): boolean {
  const role = roles.boundBy(binding);
  if (!role || role.aggregationRule) return false;
  const [resources, verbs] = isKind(binding, 'RoleBinding')
    ? [['secrets'], ['get', 'create']]
    : [
        ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations'],
        ['get', 'update', 'patch'],
      ];
  return readRules(role).every(
    (rule) =>
      stringsAt(rule, 'nonResourceURLs').length === 0 &&
      stringsAt(rule, 'resources').every((one) => resources.includes(one)) &&
      stringsAt(rule, 'verbs').every((one) => verbs.includes(one)),
  );
}
