/** Judges a change under `status`, which the operator writes and no manifest holds. */
import { objectAt, objectsAt, stringAt } from '../../../base/json';
import type { Manifest } from '../../../kube/object/manifest';
import type { CrdVersion } from '../../../kube/schema/crds';
import type { CheckResult } from '../../finding';
import { severityOf } from '../../rules/rules';
import type { SchemaChange } from './schema';

/** What Flux, Argo CD and `kubectl wait` read of any kind. */
const USUALLY_READ = ['conditions[*].type', 'conditions[*].status', 'observedGeneration', 'phase'].map(
  (name) => `status.${name}`,
);

export function isStatus({ path }: SchemaChange): boolean {
  return path[0] === 'properties' && path[1] === 'status';
}

/** The fields that the CRD itself names, for `kubectl get`, field selectors and scaling. */
function fieldsReadOf(crd: Manifest, { path }: CrdVersion): string[] {
  const version = objectAt(crd, ...path);
  return [
    ...['additionalPrinterColumns', 'selectableFields'].flatMap((list) =>
      objectsAt(version, list).map((one) => stringAt(one, 'jsonPath')),
    ),
    ...Object.values(objectAt(version, 'subresources', 'scale') ?? {}),
  ].flatMap((text) => (typeof text === 'string' ? text.slice(1).replace(/\[[^\]]*\]/g, '[*]') : []));
}

export function verdictOnStatus(
  change: SchemaChange,
  crd: Manifest,
  version: CrdVersion,
): Pick<CheckResult, 'severity' | 'remedy'> {
  const { rule, field, facts } = change;
  if (severityOf(rule) === 'info') return {};
  if (rule === 'type-changed' && facts[0] === 'type' && facts[1] !== 'any') {
    return {
      severity: 'risky',
      remedy: 'Stored resources hold a status of the old type. Check that the operator and your tools can read both.',
    };
  }
  const isRead = [...USUALLY_READ, ...fieldsReadOf(crd, version)].some(
    (read) => read === field || (read.startsWith(field) && /[.[]/.test(read[field.length]!)),
  );
  if (rule === 'field-removed' && facts[0] === 'removed' && isRead) {
    return {
      severity: 'risky',
      remedy: 'Health checks, scripts or kubectl get may read this part of the status. Check yours.',
    };
  }
  // Without the subresource, the stored status is validated whenever someone edits the resource.
  const blocksEdits = !version.hasStatus && severityOf(rule) === 'breaking' && rule !== 'field-removed';
  if (blocksEdits) {
    return { severity: 'risky', remedy: 'A stored status that does not meet this may block edits of its resource.' };
  }
  return { severity: 'info', remedy: 'Nothing to do, unless a tool of yours reads this part of the status.' };
}
