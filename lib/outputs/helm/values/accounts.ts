/** The `serviceAccount` values. An account belongs to the first workload that runs as it, and a new name reaches every reference. */
import { at, objectsAt, stringAt, stringsAt, visitStrings, type JsonObject } from '../../../base/json';
import { annotationOf, copyOf, isKind, type Manifest } from '../../../kube/manifest';
import { containersOf, podSpecOf, serviceAccountOf } from '../../../kube/pods';
import { isBinding, isRole } from '../../../kube/rbac/rules';
import type { ChartDraft, ObjectDraft } from '../draft';
import { quoted } from '../template/marks';
import { when } from '../template/tree';
import { extendMap } from './fields';
import { flag, TEXT_MAP, type Section } from './values';

export interface Workload {
  readonly draft: ObjectDraft;
  readonly section: Section;
  /** Different for each workload. */
  readonly label: string;
  /** The container whose values stand beside the pod's. */
  readonly main: unknown;
  /** The gRPC server's container, where it is a sidecar here. */
  readonly server?: string;
}

interface Account {
  readonly name: string;
  /** The expression for the value `name`. */
  readonly given: string;
  /** The mark for the name that it ends up with. */
  readonly mark: string;
}

/** By namespace and name. */
export type Accounts = ReadonlyMap<string, Account>;

const NAME = { type: 'string', maxLength: 253, pattern: '^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$' };
const NAMES_ACCOUNT = /service[-_]?account/i;
const TOKEN_OF = 'kubernetes.io/service-account.name';

function keyOf(name: unknown, namespace: unknown): string {
  return `${String(namespace)}/${String(name)}`;
}

/** `added` has a draft for each account that the source uses but does not hold: `create` can make it. */
export function addAccountValues(
  chart: ChartDraft,
  workloads: readonly Workload[],
  drafts: readonly ObjectDraft[],
): { accounts: Accounts; added: ObjectDraft[] } {
  const held = new Map(
    drafts
      .filter(({ object }) => isKind(object, 'ServiceAccount'))
      .map((draft) => [keyOf(draft.object.metadata.name, draft.object.metadata.namespace), draft]),
  );
  const accounts = new Map<string, Account>();
  const added: ObjectDraft[] = [];
  for (const {
    draft: { object },
    section: parent,
  } of workloads) {
    const [name, { namespace }] = [serviceAccountOf(object)!, object.metadata];
    if (accounts.has(keyOf(name, namespace))) continue;
    const own = held.get(keyOf(name, namespace));
    const section = parent.section('serviceAccount');
    const create = section.add(
      'create',
      flag('Whether the chart makes the account. If not, it must exist already.', own !== undefined),
    );
    const about = `The name of the account that the pods run as; role bindings follow it. Empty means '${chart.marks.shown(name)}'.`;
    const given = section.add('name', { about, default: '', schema: NAME, required: true });
    const annotations = section.add('annotations', {
      about: 'Annotations for the account, if the chart makes it.',
      default: {},
      schema: TEXT_MAP,
    });
    accounts.set(keyOf(name, namespace), {
      name,
      given,
      mark: chart.marks.markFor(`(default ${chart.marks.expression(name)} ${given})`),
    });

    const draft = own ?? newAccount(chart, name, namespace);
    if (!own) added.push(draft);
    if (!own && name === 'default') {
      draft.prelude.push(
        `$_ := required ${quoted("serviceAccount.create needs a serviceAccount.name, since 'default' exists already")} ${given}`,
      );
    }
    draft.conditions.push(create);
    extendMap(
      chart,
      draft.forms.map(({ tree }) => tree.metadata),
      'annotations',
      annotations,
    );
  }
  for (const { forms } of [...drafts, ...added]) for (const { tree } of forms) renameAccounts(tree, accounts);
  return { accounts, added };
}

function newAccount({ installs }: ChartDraft, name: string, namespace: string | undefined): ObjectDraft {
  const object: Manifest = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } };
  return {
    object,
    forms: installs.map((install) => ({ install, source: object, tree: copyOf(object), defines: {} })),
    conditions: [],
    prelude: [],
  };
}

/** Changes the object, and gives it back. */
export function renameAccounts(object: Manifest, accounts: Accounts): Manifest {
  const find = (name: unknown, namespace?: unknown): Account | undefined =>
    accounts.get(keyOf(name, namespace || object.metadata.namespace));
  const renameField = (holder: JsonObject, field: string, namespace?: unknown): void => {
    const account = holder[field] === undefined ? undefined : find(holder[field], namespace);
    if (account) holder[field] = account.mark;
  };
  visitStrings(object, (text, path) => {
    // An account's annotations are parts of a template by now.
    if (!text.includes('system:serviceaccount:') || (isKind(object, 'ServiceAccount') && path[0] === 'metadata')) {
      return text;
    }
    return text.replace(
      /(?<=system:serviceaccount:([\w-]+):)[\w.-]+/g,
      (name, namespace: string) => find(name, namespace)?.mark ?? name,
    );
  });
  if (isKind(object, 'ServiceAccount')) renameField(object.metadata, 'name');
  if (isKind(object, 'Secret') && annotationOf(object, TOKEN_OF)) renameField(object.metadata.annotations!, TOKEN_OF);
  for (const subject of isBinding(object) ? objectsAt(object, 'subjects') : []) {
    if (subject.kind === 'ServiceAccount') renameField(subject, 'name', subject.namespace);
  }
  for (const rule of isRole(object) ? objectsAt(object, 'rules') : []) {
    const about = stringsAt(rule, 'resources');
    if (!Array.isArray(rule.resourceNames) || !about.every((resource) => resource.startsWith('serviceaccounts'))) {
      continue;
    }
    // A ClusterRole names an account of any namespace.
    const anywhere = (name: unknown): Account | undefined =>
      [...accounts.values()].find((account) => account.name === name);
    rule.resourceNames = rule.resourceNames.map(
      (name: unknown) => (object.metadata.namespace ? find(name) : anywhere(name))?.mark ?? name,
    );
  }

  const pod = podSpecOf(object);
  if (!pod) return object;
  const unnamed = !pod.serviceAccountName && !pod.serviceAccount ? find('default') : undefined;
  if (unnamed) pod.serviceAccountName = when(`if ${unnamed.given}`, unnamed.mark, pod.serviceAccountName);
  else for (const field of ['serviceAccountName', 'serviceAccount']) renameField(pod, field);
  // Where a setting says 'default', it seldom means the account that this pod runs as.
  const named = (name: string | undefined): string | undefined =>
    name === undefined || name === 'default' ? undefined : find(name)?.mark;
  for (const container of containersOf(object)) {
    for (const variable of objectsAt(container, 'env')) {
      if (variable.value && NAMES_ACCOUNT.test(String(variable.name))) {
        variable.value = named(stringAt(variable, 'value')) ?? variable.value;
      }
    }
    for (const words of [container.command, container.args].filter(Array.isArray)) {
      visitStrings(words, (word, [index]) => {
        const [, option = '', value = ''] = /^(-[^=]*=)?(.*)$/s.exec(word) ?? [];
        const setting = option || /^-[^=]*$/.exec(String(at(words, Number(index) - 1)))?.[0];
        return NAMES_ACCOUNT.test(setting ?? '') ? option + (named(value) ?? value) : word;
      });
    }
  }
  return object;
}
