/** Finds the one edit to an operator's types that shows at many places of its CRDs. */
import { objectAt, type JsonObject } from '../../base/json';
import { identityOf, type Manifest } from '../../kube/manifest';
import type { Observation } from '../finding';
import { embeddedFieldOf, fieldsOn } from './embedded';
import type { SchemaChange } from './schema';

/** @param versions the versions that have the change, in words */
export function foldOf(
  change: SchemaChange,
  schema: JsonObject | undefined,
  crd: Manifest,
  versions: string,
): Pick<Observation, 'fold' | 'minor'> {
  const { rule, field, text, facts, path } = change;
  const embedded = embeddedFieldOf(schema, change);
  if (embedded) {
    const part = `${embedded} ${text}`.replace('x-kubernetes-', '');
    return { fold: { key: 'embedded', parts: [part], text: '(in embedded Kubernetes types)' }, minor: true };
  }
  // The operator writes the status, so a change there breaks nobody's manifests. A first enum mostly writes down what was true already.
  const minor = field.startsWith('status') || (rule === 'enum-narrowed' && facts[1] === undefined);
  const parts = [`${field} ${versions}`];
  if (rule === 'field-added') return { fold: { key: identityOf(crd), parts, text: 'are added' }, minor };
  // A struct that is used in several places has the same fields in each.
  const steps = fieldsOn(path);
  const last = steps.at(-1);
  const siblings = last ? Object.keys(objectAt(schema, ...path.slice(0, last.depth), 'properties') ?? {}).sort() : [];
  const place = steps.length > 2 && siblings.length > 1 ? [siblings, path.slice(last!.depth)] : field;
  return { fold: { key: [place, facts], parts, text, alike: true }, minor };
}
