/** Names for the cluster-scoped objects of a namespaced install, so that two installs do not collide. */
import { objectsAt, stringsAt, visitStrings } from '../../../base/json';
import { edited, type Manifest } from '../../../kube/manifest';
import { fitName } from '../../../kube/names';
import { containersOf, podSpecOf } from '../../../kube/pods';
import { isRole } from '../../../kube/rbac/rules';
import type { Context } from '../../rendering';

/** A name without the namespace that an earlier namespaced render gave it. */
export function sharedName(name: string, { sourceScope, sourceNamespace, bundle }: Context): string {
  const suffix = `-${sourceNamespace}`;
  return sourceScope === 'namespaced' && !bundle && name.endsWith(suffix) ? name.slice(0, -suffix.length) : name;
}

export function installName(name: string, context: Context): string {
  return fitName(`${sharedName(name, context)}-${context.namespace}`, 253);
}

/** Follows renamed objects in the rules that name them, and in the arguments and variables that say what they are. */
export function followRenames(
  objects: readonly Manifest[],
  renamed: ReadonlyMap<string, string>,
  resource: RegExp,
  setting: RegExp,
): readonly Manifest[] {
  if (renamed.size === 0) return objects;
  return objects.map((object) => {
    if (!isRole(object) && !podSpecOf(object)) return object;
    return edited(object, (copy) => {
      for (const rule of objectsAt(copy, 'rules')) {
        const names = stringsAt(rule, 'resourceNames');
        const about = stringsAt(rule, 'resources').filter((name) => resource.test(name));
        if (about.length === 0 || !names.some((name) => renamed.has(name))) continue;
        const others = about.length < stringsAt(rule, 'resources').length ? names : [];
        rule.resourceNames = [...new Set([...others, ...names.map((name) => renamed.get(name) ?? name)])];
      }
      for (const container of containersOf(copy)) {
        for (const variable of objectsAt(container, 'env')) {
          if (setting.test(String(variable.name)) && renamed.has(String(variable.value))) {
            variable.value = renamed.get(String(variable.value));
          }
        }
        for (const words of [container.command, container.args].filter(Array.isArray)) {
          visitStrings(words, (word, [index]) => {
            const [, flag = '', value = ''] = /^(-[^=]*=)?(.*)$/s.exec(word) ?? [];
            return setting.test(flag || String(words[Number(index) - 1])) ? flag + (renamed.get(value) ?? value) : word;
          });
        }
      }
    });
  });
}
