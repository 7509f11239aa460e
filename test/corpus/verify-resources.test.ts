/** What `review --resources` says of resources offline, against what `verify` hears from the API server. */
import { loadSource } from '../../lib/api';
import { isCrd, nameOf } from '../../lib/kube/object/manifest';
import { servedVersionsOf } from '../../lib/kube/schema/crds';
import { reviewObjects } from '../../lib/review/review';
import { runTrial } from '../../lib/verify/verify';
import { corpus, describeCorpus } from '../support/corpus';
import { tool } from '../support/tools';
import { describeVerify } from '../verify/support';

/** A value with the required fields, and with the optional ones down to `depth`. */
function sample(schema, depth: number) {
  if (schema.default !== undefined || schema.enum) return schema.default ?? schema.enum.at(-1);
  if (schema.type === 'array') return [sample(schema.items, depth)];
  if (schema.type !== 'object') return { string: 'a', boolean: true }[schema.type] ?? schema.minimum ?? 1;
  const names = Object.keys(schema.properties ?? {}).filter((name) => depth > 0 || schema.required?.includes(name));
  return Object.fromEntries(names.map((name) => [name, sample(schema.properties[name], depth - 1)]));
}

/** For each served version, the least resource, and one for each field of its spec. */
function resourcesOf(crd) {
  return servedVersionsOf(crd).flatMap(({ name: version, schema }: any) => {
    const spec = schema.properties.spec ?? { type: 'object' };
    const least = sample(spec, 0);
    const more = Object.entries(spec.properties ?? {}).map(([name, field]) => ({ ...least, [name]: sample(field, 1) }));
    return [least, ...more].map((value, index) => ({
      apiVersion: `${crd.spec.group}/${version}`,
      kind: crd.spec.names.kind,
      metadata: { name: `${version}-${index}`, ...(crd.spec.scope === 'Namespaced' && { namespace: 'team' }) },
      spec: value,
    }));
  });
}

const HITS = ['resource-refused', 'resource-field-lost'];

describeCorpus(describeVerify())('review --resources and verify', () => {
  // Backwards, each upgrade removes the fields, values and kinds that it adds. OPSYNTH_THOROUGH=1 tries that too.
  test.each([['old', 'new'], ...(process.env.OPSYNTH_THOROUGH ? [['new', 'old']] : [])])(
    'name the same resources from %s to %s',
    async (...sides) => {
      const [before, after] = sides.map((side) =>
        ['cloudnative-pg', 'metallb', 'pulumi'].flatMap((name) =>
          loadSource(corpus(`upgrades/${name}/${side}.yaml`)).objects.filter(isCrd),
        ),
      );
      const changed = before.filter(
        (crd) => !after.some((other) => JSON.stringify(other.spec) === JSON.stringify(crd.spec)),
      );
      const resources = changed.flatMap(resourcesOf);
      const programs = { etcd: tool('etcd'), apiServer: tool('kube-apiserver-1.34') };

      const { observations } = await runTrial({ before, subjects: [{ objects: after }], resources }, { programs });
      const { findings } = reviewObjects(before, after, { resources });

      const byReview = (rules) =>
        new Set(findings.filter(({ rule }) => rules.includes(rule)).map(({ object }) => object));
      const [hit, open] = [byReview(HITS), byReview(['not-checked'])];
      const refused = observations.filter(({ rule }) => HITS.includes(rule));
      const byVerify = new Set(refused.map(({ object }) => nameOf(object)));
      // The review does not repeat a CEL rule or a format that the old CRD had, and that refused the resource already.
      const missed = refused.filter(
        ({ object, message }) =>
          !hit.has(nameOf(object)) && !open.has(nameOf(object)) && !message.includes('as it was before'),
      );
      expect([...hit].filter((name) => !byVerify.has(name))).toEqual([]);
      expect(missed.map(({ object, message }) => `${nameOf(object)} ${message}`)).toEqual([]);
      expect(Math.min(hit.size, resources.length - byVerify.size)).toBeGreaterThan(5);
    },
    240_000,
  );
});
