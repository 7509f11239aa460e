/** What a chart's files show that a render does not: lookups, chance, and schemas that need the network. */
import { at, visitStrings, type JsonObject } from '../../base/json';
import { remembered } from '../../base/remember';
import type { Warn } from '../../diagnostics/warning';
import { parseOrNothing } from '../../registry/auth/credentials';
import type { Chart } from './chart';

export const SCHEMA = 'values.schema.json';

/** Whether Helm would download something, or read another file, to check values against this schema. */
export const refersElsewhere = remembered((content: Buffer): boolean => {
  const schema = parseOrNothing(content.toString().replace(/^\uFEFF/, ''));
  if (typeof schema !== 'object' || schema === null) return false;
  const [ids, references] = [new Set(['']), [] as string[]];
  visitStrings(schema as JsonObject, (text, path) => {
    const address = text.split('#')[0]!;
    if (path.at(-1) === '$id') ids.add(address);
    if (path.at(-1) === '$ref') references.push(address);
  });
  const dialect = String(at(schema, '$schema') ?? '');
  return references.some((address) => !ids.has(address)) || !/^$|^https?:\/\/json-schema\.org\//.test(dialect);
});

export function warnOfLookup(file: string, warn: Warn): void {
  warn({
    id: 'chart-lookup',
    place: file,
    cause: "this template calls 'lookup', which finds nothing without a cluster, so it renders as for a first install",
    remedy: 'if it would keep or reuse something from the cluster, give that in the values',
  });
}

export function warnOfSchemas(charts: readonly Chart[], warn: Warn): void {
  for (const { place } of charts.filter(({ files }) => files.has(SCHEMA) && refersElsewhere(files.get(SCHEMA)!))) {
    warn({
      id: 'chart-schema-skipped',
      place: `${place}/${SCHEMA}`,
      cause:
        'the values are not checked against this schema, because it refers to another that Helm would have to download',
      remedy: "check them with 'helm lint' when you change them",
    });
  }
}

export function warnOfChance(file: string, warn: Warn): void {
  warn({
    id: 'chart-may-vary',
    place: file,
    cause:
      'this template uses the time, a random value or the order of a mapping, so two renders may agree only by chance',
    remedy: "if 'opsynth build --check' finds changes that you did not make, set the values that this template reads",
  });
}
