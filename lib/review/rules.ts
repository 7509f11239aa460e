import { VERIFY_RULES } from './verify-rules';

export const SEVERITIES = ['breaking', 'risky', 'info'] as const;

export type Severity = (typeof SEVERITIES)[number];

/** The findings of `opsynth review`, worst first, with what to do about each. */
const REVIEW_RULES = {
  'crd-removed': [
    'breaking',
    'Deleting a CRD deletes every object of its kind. Migrate or back them up first, or keep the CRD.',
  ],
  'data-removed': ['breaking', 'Deleting it deletes what it holds. Move the data first, or keep the object.'],
  'version-removed': [
    'breaking',
    'Move clients and stored objects to another version first, and check status.storedVersions.',
  ],
  'scope-changed': [
    'breaking',
    'The API server refuses this. Back up the objects, delete the CRD, and create them again.',
  ],
  'immutable-field': [
    'breaking',
    'The API server refuses this update. Keep the old value, or delete the object before applying.',
  ],
  'field-removed': ['breaking', 'The API server drops these values. Take them out of your resources first.'],
  'type-changed': ['breaking', 'Values of the old type are refused. Rewrite the resources that set the field.'],
  'field-required': ['breaking', 'Resources without the field are refused. Set it in each of them first.'],
  'enum-narrowed': ['breaking', 'Other values are refused. Change the resources that use one first.'],
  'bound-tightened': ['breaking', 'Values outside the new limit are refused. Check your resources against it.'],

  'permission-gained': ['risky', 'Check that the subject needs this access.'],
  'permission-unknown': ['risky', 'Read that role in your cluster, and check that the subject needs it.'],
  'pod-privilege': ['risky', 'Check that the pod needs it, and that your Pod Security level allows it.'],
  'webhook-widened': ['risky', 'Check that it should see these requests, and what fails while it is down.'],
  'webhook-stricter': ['risky', 'Requests fail while the webhook is down. Check its replicas and what it matches.'],
  'registry-added': ['risky', 'Check that you trust the registry and that your nodes can pull from it.'],
  'port-exposed': ['risky', 'Check who can reach it, and that it asks for credentials.'],
  'network-policy-loosened': ['risky', 'Check that this traffic should be allowed.'],
  'default-changed': ['risky', 'Resources that omit the field change meaning. Set it where the old behaviour matters.'],
  'api-changed': ['risky', 'Check that clients and stored objects are ready for it.'],
  'versions-disagree': ['risky', 'Nothing converts between these versions. Use only one, or add a conversion webhook.'],
  'schema-unjudged': [
    'risky',
    'opsynth cannot judge this. Try your resources against the new CRD with kubectl apply --dry-run=server.',
  ],
  'schema-widened': [
    'risky',
    'No resource is refused, but clients may meet values that they do not expect, and OLM v1 blocks the upgrade.',
  ],

  'image-changed': ['info', 'Read the release notes.'],
  'resources-changed': ['info', 'Check your quotas and node sizes.'],
  'object-removed': ['info', 'Delete it from the cluster if your tool does not prune.'],
  'object-added': ['info', 'Nothing to do.'],
  'permission-lost': ['info', 'Check that nothing of yours relied on it.'],
  'field-changed': ['info', 'Check that the change is expected.'],
  'version-added': ['info', 'Nothing to do.'],
  'field-added': ['info', 'Nothing to do.'],
  'schema-relaxed': ['info', 'Nothing to do.'],
  'descriptions-changed': ['info', 'Nothing to do.'],
  rewritten: ['info', 'Nothing to do.'],
} as const satisfies Record<string, readonly [Severity, string]>;

/** Every kind of finding. Those of one command are in order, worst first. Waiver files hold these names: never rename one. */
export const RULES = { ...REVIEW_RULES, ...VERIFY_RULES };

export type Rule = keyof typeof RULES;

/** The command that makes findings of this rule. */
export function commandOf(rule: string): 'review' | 'verify' {
  return Object.hasOwn(VERIFY_RULES, rule) ? 'verify' : 'review';
}

export function severityOf(rule: Rule): Severity {
  return RULES[rule][0];
}

export function explainRule(rule: Rule): string {
  const [severity, remedy] = RULES[rule];
  return `This is a finding of 'opsynth ${commandOf(rule)}', with the severity '${severity}'. ${remedy}`;
}
