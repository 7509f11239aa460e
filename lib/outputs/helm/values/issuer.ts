/** The value `certManager.issuerRef`. */
import { at, objectAt } from '../../../base/json';
import { identityOf, isKind, type Manifest } from '../../../kube/object/manifest';
import { referencesOf, Targets } from '../../../kube/references/references';
import type { ChartDraft, ObjectDraft } from '../draft';
import { Block, when } from '../template/tree';

const TEXT = { type: 'string', minLength: 1 };
const SCHEMA = {
  type: ['object', 'null'],
  additionalProperties: false,
  properties: { name: TEXT, kind: TEXT, group: TEXT },
  dependencies: { kind: ['name'], group: ['name'] },
};

/** Where the chart has a CA of its own, the user's issuer signs that CA, and the CA signs the rest as before. */
export function addIssuerRef({ values, helpers }: ChartDraft, drafts: readonly ObjectDraft[]): void {
  const certificates = drafts.filter(({ object }) => isKind(object, 'Certificate'));
  const issuers = drafts.filter(({ object }) => isKind(object, 'Issuer', 'ClusterIssuer'));
  const targets = new Targets(issuers.map(({ object }) => object));
  const issuerOf = (certificate: Manifest): Manifest | undefined =>
    referencesOf(certificate).flatMap((reference) => targets.of(reference) ?? [])[0];
  const roots = certificates.filter(({ object }) => !at(issuerOf(object), 'spec', 'ca'));
  const expression = values.section('certManager').add('issuerRef', {
    about:
      "The cert-manager issuer for the chart's certificates, as {name, kind, group}. While this is empty, the chart's own is used.",
    default: {},
    schema: SCHEMA,
    idle: roots.length === 0,
  });
  for (const { tree } of roots.flatMap(({ forms }) => forms)) {
    const spec = objectAt(tree, 'spec') ?? {};
    spec.issuerRef = when(`with ${expression}`, new Block(helpers.call('toYaml')), spec.issuerRef);
  }
  // An issuer that is named in a setting also signs what the operator asks for.
  const others = drafts.filter(({ object }) => roots.length > 0 && !isKind(object, 'Certificate'));
  const named = new Set(others.flatMap(({ object }) => referencesOf(object).flatMap((one) => targets.of(one) ?? [])));
  const replaced = new Set(
    roots
      .flatMap(({ object }) => issuerOf(object) ?? [])
      .filter((one) => !named.has(one))
      .map(identityOf),
  );
  for (const { object, conditions } of issuers) {
    if (replaced.has(identityOf(object))) conditions.push(`not ${expression}`);
  }
}
