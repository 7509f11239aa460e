/** The `serviceAccount` values. An account belongs to the first workload that runs as it, and a new name reaches every reference. */
import { copyOf, isKind, type Manifest } from '../../../kube/object/manifest';
import { referencesOf } from '../../../kube/references/references';
import { podSpecOf, serviceAccountOf } from '../../../kube/workloads/pods';
import type { ChartDraft, ObjectDraft } from '../draft';
import { quoted } from '../template/marks';
import { when } from '../template/tree';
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
      .map((draft) => [keyOf(draft.forms[0]!.tree.metadata.name, draft.object.metadata.namespace), draft]),
  );
  const accounts = new Map<string, Account>();
  const added: ObjectDraft[] = [];
  for (const {
    draft: { object, forms },
    section: parent,
  } of workloads) {
    const [name, { namespace }] = [serviceAccountOf(forms[0]!.tree)!, object.metadata];
    if (accounts.has(keyOf(name, namespace))) continue;
    const own = held.get(keyOf(name, namespace));
    const section = parent.section('serviceAccount');
    const create = section.add(
      'create',
      flag('Whether the chart makes the account. If not, it must exist already.', own !== undefined),
    );
    const usual = name === serviceAccountOf(object) ? `'${chart.marks.shown(name)}'` : "the chart's own name for it";
    const about = `The name of the account that the pods run as and that the roles are bound to. Empty means ${usual}.`;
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
    draft.annotations = annotations;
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
  const { metadata } = object;
  const own = isKind(object, 'ServiceAccount');
  for (const { kind, name, namespace, certainty, ambiguous, setName } of referencesOf(object)) {
    // Where a setting says 'default', it seldom means an account of ours.
    const skipped = certainty === 'likely' && name === 'default';
    if (kind !== 'ServiceAccount' || ambiguous || skipped) continue;
    // A ClusterRole names an account of any namespace.
    const account = namespace
      ? accounts.get(keyOf(name, namespace))
      : [...accounts.values()].find((one) => one.name === name);
    if (account) setName(account.mark);
  }
  if (own) metadata.name = accounts.get(keyOf(metadata.name, metadata.namespace))?.mark ?? metadata.name;
  const pod = podSpecOf(object);
  const unnamed = accounts.get(keyOf('default', metadata.namespace));
  if (pod && unnamed && !pod.serviceAccountName && !pod.serviceAccount) {
    pod.serviceAccountName = when(`if ${unnamed.given}`, unnamed.mark, pod.serviceAccountName);
  }
  return object;
}
