/** Keeps the values from making a namespaced install watch where its Roles do not reach. */
import { stringAt, unique, type JsonObject } from '../../../base/json';
import { isCrd, isKind, type Manifest } from '../../../kube/object/manifest';
import { allows } from '../../../kube/rbac/access';
import { bindsAccount, Roles } from '../../../kube/rbac/rules';
import { resourceOfCrd } from '../../../kube/schema/resources';
import { containersOf, serviceAccountOf } from '../../../kube/workloads/pods';
import { watchFlagOf, watchVariablesOf } from '../../../operator/stages/scope/watch';
import type { ChartDraft, DraftForm, ObjectDraft } from '../draft';
import type { HelmValue } from '../options';
import { quoted } from '../template/marks';
import { scopeTest } from '../template/merge';
import { joinTests } from '../template/tree';

/** The variables and the flag that tell a container what to watch, in an install that has rights only in some namespaces. */
function confinedSettingsOf({ source, install: { rendering } }: DraftForm, name: unknown): string[] {
  const container = containersOf(source).find((one) => one.name === name);
  if (!container || rendering.scope !== 'namespaced' || !hasOnlyRoles(source, rendering.objects)) return [];
  const { watch = {} } = rendering.options;
  const variables = watchVariablesOf(container, watch.env).flatMap((variable) => stringAt(variable, 'name') ?? []);
  return variables.concat(watch.arg ?? watchFlagOf(container, watch)?.flag ?? []);
}

/** A source may watch one namespace and still have a ClusterRole for its own kinds. */
function hasOnlyRoles(workload: Manifest, objects: readonly Manifest[]): boolean {
  const roles = new Roles(objects);
  const bindings = (kind: 'RoleBinding' | 'ClusterRoleBinding'): Manifest[] =>
    objects.filter(
      (one) => isKind(one, kind) && bindsAccount(one, workload.metadata.namespace, serviceAccountOf(workload)!),
    );
  const wide = bindings('ClusterRoleBinding')
    .flatMap((binding) => roles.boundBy(binding) ?? [])
    .flatMap((role) => roles.rules(role));
  const own = objects.filter(isCrd).map(resourceOfCrd);
  return (
    bindings('RoleBinding').length > 0 &&
    !own.some(({ namespaced, group, plural }) => namespaced && allows(wide, 'list', group, plural))
  );
}

/** Whether a value of the maintainer's own tells this container what to watch, in such an install. */
export function setsConfinedWatch(form: DraftForm, container: JsonObject, { env, flag }: HelmValue): boolean {
  return confinedSettingsOf(form, container.name).includes((env ?? flag)!);
}

/**
 * Has Helm refuse a namespace that the install has no Role in. With `rbac.create` off, the roles are the user's.
 * @param checks gives the actions that check values, from a function that makes one such action
 */
export function guardWatch(
  { helpers, marks, installs }: ChartDraft,
  draft: ObjectDraft,
  { install }: DraftForm,
  checks: (check: (name: string, expression: string) => string) => string[],
): void {
  const granted = unique(install.rendering.watchNamespaces).map((name) => marks.expression(name));
  const actions = checks((name, expression) =>
    helpers.call('watched', `(dict "name" ${quoted(name)} "value" ${expression} "granted" $granted)`),
  );
  if (actions.length === 0) return;
  const scopes = installs.map(({ scope }) => scope);
  const tests = ['.Values.rbac.create', ...(scopes.length > 1 ? [scopeTest([install.scope], scopes)] : [])];
  draft.prelude.push(`if ${joinTests('and', tests)}`, `$granted := list ${granted.join(' ')}`, ...actions, 'end');
}

/** The manager's `extraEnv` and `extraArgs` can replace its watch setting too. */
export function guardExtraSettings(chart: ChartDraft, manager: ObjectDraft, container: unknown): void {
  for (const form of manager.forms) {
    guardWatch(chart, manager, form, (check) =>
      confinedSettingsOf(form, container).flatMap((name) =>
        name.startsWith('-')
          ? [
              `range regexFindAll ${quoted(`${name}[= ]\\S*`)} (join " " .Values.extraArgs) -1`,
              check(`${name} in extraArgs`, `(substr ${name.length + 1} -1 .)`),
              'end',
            ]
          : [
              'range .Values.extraEnv',
              `if and (eq .name ${quoted(name)}) (not .valueFrom)`,
              check(`${name} in extraEnv`, '(default "" .value)'),
              'end',
              'end',
            ],
      ),
    );
  }
}
