/** Drops grants on resources that do not exist. They allow nothing, yet nobody below a cluster administrator may give them. */
import { edited, isKind } from '../../../kube/object/manifest';
import { allows } from '../../../kube/rbac/access';
import { divideRules } from '../../../kube/rbac/divide';
import { RBAC_GROUP, readRules, type PolicyRule } from '../../../kube/rbac/rules';
import { BUILT_IN_RESOURCES, isBuiltInGroup, type Resources } from '../../../kube/schema/resources';
import type { Transform } from '../../pipeline/rendering';

/** Kinds that generated rules give a status, although they have none. */
export const WITHOUT_STATUS = [
  'configmaps',
  'controllerrevisions',
  'endpoints',
  'endpointslices',
  'events',
  'leases',
  'limitranges',
  'networkpolicies',
  'podtemplates',
  'rolebindings',
  'roles',
  'secrets',
  'serviceaccounts',
];

/** Names that no object has, and that the API server asks about all the same. */
const VIRTUAL = ['users', 'groups'];

export const withoutAbsentGrants: Transform = (objects, { scope, scopeAsked, bundle, options, resources }) => {
  if (scope !== 'namespaced' || !scopeAsked || (bundle && options.scope === undefined)) return objects;
  return objects.map((object) => {
    if (!isKind(object, 'Role') || passesRightsOn(readRules(object))) return object;
    const { inside: absent, outside: kept } = divideRules(readRules(object), (_verb, group, resource) =>
      isAbsent(group, resource, resources),
    );
    if (absent.length === 0) return object;
    return edited(object, (copy) => (kept.length > 0 ? (copy.rules = kept) : delete copy.rules));
  });
};

/** An operator that writes roles must hold all that it puts in them, absent resources included, unless it may escalate. */
function passesRightsOn(rules: readonly PolicyRule[]): boolean {
  const may = (verb: string, resource: string): boolean => allows(rules, verb, RBAC_GROUP, resource);
  return (
    (may('create', 'roles') && !may('escalate', 'roles')) || (may('create', 'rolebindings') && !may('bind', 'roles'))
  );
}

function isAbsent(group: string, resource: string, resources: Resources): boolean {
  if (group === 'extensions') return true;
  const [plural = '', subresource] = resource.split('/');
  if (!isBuiltInGroup(group) || plural === '*' || VIRTUAL.includes(plural)) return false;
  if (resources.named(group, plural)) return subresource === 'status' && WITHOUT_STATUS.includes(plural);
  // The groups with a domain still gain resources, so there a name counts as absent only when it belongs to another group.
  return !group.includes('.') || BUILT_IN_RESOURCES.some((other) => other.plural === plural);
}
