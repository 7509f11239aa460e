/** Subtracts from rules, and keeps them as close to how they were written as it can. */
import { equal, stringsAt, unique } from '../../base/json';
import type { PolicyRule } from './rules';

export interface Divided {
  readonly inside: PolicyRule[];
  readonly outside: PolicyRule[];
}

/**
 * Divides rules into the grants for which `test` holds and the rest; together they grant what the rules did. A wildcard is
 * tested as it is written, as the API server's escalation check does. A rule that falls on one side stays as it is.
 */
export function divideRules(
  rules: readonly PolicyRule[],
  test: (verb: string, group: string, resource: string) => boolean,
): Divided {
  const divided: Divided = { inside: [], outside: [] };
  for (const rule of rules) {
    const inside = partOf(rule, test);
    const outside = rule.nonResourceURLs?.length ? [rule] : partOf(rule, (...grant) => !test(...grant));
    if (outside.length === 0) {
      divided.inside.push(rule);
    } else if (inside.length === 0) {
      divided.outside.push(rule);
    } else {
      divided.inside.push(...inside);
      divided.outside.push(...outside);
    }
  }
  return divided;
}

/** Resources that keep the same verbs share a rule, and so do groups that keep the same resources. */
function partOf(rule: PolicyRule, test: (verb: string, group: string, resource: string) => boolean): PolicyRule[] {
  const parts: { apiGroups: string[]; resources: string[]; verbs: string[] }[] = [];
  for (const group of unique(stringsAt(rule, 'apiGroups'))) {
    const byVerbs = new Map<string, { resources: string[]; verbs: string[] }>();
    for (const resource of unique(stringsAt(rule, 'resources'))) {
      const verbs = stringsAt(rule, 'verbs').filter((verb) => test(verb, group, resource));
      if (verbs.length > 0) {
        byVerbs.set(verbs.join(), { resources: [...(byVerbs.get(verbs.join())?.resources ?? []), resource], verbs });
      }
    }
    for (const { resources, verbs } of byVerbs.values()) {
      const same = parts.find((part) => equal(part.resources, resources) && equal(part.verbs, verbs));
      if (same) same.apiGroups.push(group);
      else parts.push({ apiGroups: [group], resources, verbs });
    }
  }
  return parts.map((part) => ({ ...rule, ...part }));
}
