/** RBAC rules as single accesses, and which of those include which. */
import { at, stringsAt } from '../../base/json';
import { RBAC_GROUP, readRules, type PolicyRule } from './rules';

/** One verb on one resource or URL. Any part may be a wildcard. */
export interface Access {
  readonly namespace: string | undefined;
  readonly verb: string;
  readonly group?: string;
  readonly resource?: string;
  readonly name?: string;
  readonly url?: string;
}

export function accessesOf(role: unknown, namespace: string | undefined): Access[] {
  return readRules(role).flatMap((rule) => {
    const names = at(rule, 'resourceNames', 0) === undefined ? [undefined] : stringsAt(rule, 'resourceNames');
    const targets = stringsAt(rule, 'apiGroups').flatMap((group) =>
      stringsAt(rule, 'resources').flatMap((resource) => names.map((name) => ({ group, resource, name }))),
    );
    // A URL is in no namespace, so a RoleBinding cannot give it.
    const urls = namespace === undefined ? stringsAt(rule, 'nonResourceURLs').map((url) => ({ url })) : [];
    return stringsAt(rule, 'verbs').flatMap((verb) =>
      [...targets, ...urls].map((target) => ({ namespace, verb, ...target })),
    );
  });
}

export function keyOf({ namespace, verb, group, resource, name, url }: Access): string {
  return JSON.stringify([namespace, verb, group, resource, name, url]);
}

/** A set of accesses that answers as the RBAC authorizer does. */
export class AccessSet {
  private readonly keys = new Set<string>();
  private readonly verbs = new Set<string>();
  private readonly resources = new Set<string | undefined>();
  private readonly groups = new Set<string | undefined>();
  private readonly urlPatterns = new Set<string>();

  constructor(accesses: Iterable<Access>) {
    for (const access of accesses) {
      this.keys.add(keyOf(access));
      this.verbs.add(access.verb);
      this.resources.add(access.resource);
      this.groups.add(access.group);
      if (access.url?.endsWith('*')) this.urlPatterns.add(access.url);
    }
  }

  public static of(rules: readonly PolicyRule[]): AccessSet {
    return new AccessSet(accessesOf({ rules }, undefined));
  }

  /** Whether a verb is allowed on every object of a resource. */
  public can(verb: string, group: string, resource: string): boolean {
    return this.allows({ namespace: undefined, verb, group, resource });
  }

  public allows(access: Access): boolean {
    return this.keys.has(keyOf(access)) || this.hasWiderThan(access);
  }

  public hasWiderThan(access: Access): boolean {
    const own = keyOf(access);
    const has = (other: Access): boolean => {
      // Most candidates have a wildcard that the set lacks, which shows without making their key.
      if (!this.verbs.has(other.verb) || !this.resources.has(other.resource) || !this.groups.has(other.group)) {
        return false;
      }
      const key = keyOf(other);
      return key !== own && this.keys.has(key);
    };
    const or = <T>(value: T, wider: T): T[] => (value === wider ? [value] : [value, wider]);
    const { url, resource = '' } = access;
    if (url !== undefined) {
      const covers = (pattern: string): boolean =>
        url.startsWith(pattern.replace(/\*+$/, '')) && !(pattern.length > url.length && url.endsWith('*'));
      const urls = [url, ...[...this.urlPatterns].filter(covers)];
      return or(access.verb, '*').some((verb) => urls.some((other) => has({ ...access, verb, url: other })));
    }
    const resources = [
      ...or(resource, '*'),
      ...(resource.includes('/') ? [`*${resource.slice(resource.indexOf('/'))}`] : []),
    ];
    return or(access.namespace, undefined).some((namespace) =>
      or(access.verb, '*').some((verb) =>
        or(access.group, '*').some((group) =>
          or(access.name, undefined).some((name) =>
            resources.some((other) => has({ namespace, verb, group, resource: other, name })),
          ),
        ),
      ),
    );
  }
}

/** The accesses of `wanted` that are not held, without those that a wider one among them implies. */
export function beyond<T extends { readonly access: Access }>(
  wanted: readonly T[],
  isHeld: (access: Access) => boolean,
): T[] {
  const missing = wanted.filter(({ access }) => !isHeld(access));
  const all = new AccessSet(missing.map(({ access }) => access));
  return missing.filter(({ access }) => !all.hasWiderThan(access));
}

/** `AccessSet.can`, for a single question. */
export function allows(rules: readonly PolicyRule[], verb: string, group: string, resource: string): boolean {
  const mayMatter = (rule: PolicyRule): boolean =>
    stringsAt(rule, 'resources').some((one) => one === resource || one.startsWith('*'));
  return AccessSet.of(rules.filter(mayMatter)).can(verb, group, resource);
}

export function makesBindings(rules: readonly PolicyRule[]): boolean {
  const access = AccessSet.of(rules);
  return ['rolebindings', 'clusterrolebindings'].some((resource) => access.can('create', RBAC_GROUP, resource));
}
