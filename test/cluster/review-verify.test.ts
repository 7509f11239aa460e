/** What review calls refused, verify does too, and the other way round. OPSYNTH_REVIEW_RUNS multiplies the cases. */
import fc from 'fast-check';
import { groupBy } from '../../lib/base/json';
import { groupKindOf, isCrd } from '../../lib/kube/object/manifest';
import { crdsByKind } from '../../lib/kube/ordering/needs';
import { faultsOfResource } from '../../lib/kube/schema/custom-resources';
import { reviewObjects } from '../../lib/review/review';
import { runTrial } from '../../lib/verify/verify';
import { changed, crd, version } from '../review/fixtures';
import { tool } from '../support/tools';
import { definition, namespace, resource, served } from '../verify/fixtures';
import { describeVerify } from '../verify/support';
import { schemaChanges, VALUES } from './review-schemas';
import { CUSTOM_UPDATES, FIXING, GROWING, UPDATES } from './review-updates';

const RUNS = Number(process.env.OPSYNTH_REVIEW_RUNS ?? 1);
const TIMEOUT = 180_000 * RUNS;

async function observed(trial) {
  const programs = { etcd: tool('etcd'), apiServer: tool('kube-apiserver-1.34') };
  return (await runTrial(trial, { programs })).observations;
}

// verify only dry-runs an EndpointSlice, so it sees no update of one.
const GROUPS = [...groupBy([...UPDATES, ...CUSTOM_UPDATES], ({ before }) => JSON.stringify(before)).values()]
  .map((edits) => ({ template: edits[0].before, edits }))
  .filter(({ template }) => template.kind !== 'EndpointSlice');
const REFUSALS = ['immutable-field', 'defaulted-field', 'scope-changed', 'version-removed'];

describeVerify()('review and verify', () => {
  test(
    'agree on which updates are refused',
    async () => {
      // Each side is a kind's plain object with a few of the edits that are known to matter to it.
      const pairs = GROUPS.flatMap(({ template, edits }, seed) => {
        const some = fc.shuffledSubarray(edits, { maxLength: Math.min(2, edits.length) });
        const sides = fc
          .tuple(some, some, fc.boolean())
          .map(([base, more, undo]) => (undo ? [[...base, ...more], base] : [base, [...base, ...more]]));
        // Each CRD costs the server a second or so.
        const sampled = isCrd(template)
          ? edits.map((edit) => [[], [edit]])
          : fc.sample(sides, { seed, numRuns: RUNS * edits.length });
        return sampled.map((both) => ({ template, both }));
      }).map(({ template, both }, index) => {
        const [before, after] = both.map((edits) =>
          changed(template, (copy) => {
            for (const { change } of edits) change(copy);
            copy.metadata.name = `case-${index}`;
            if (copy.spec?.clusterIP?.startsWith('10.')) {
              copy.spec.clusterIP = `10.96.${index % 250}.${1 + Math.floor(index / 250)}`;
            }
            if (copy.spec?.group) {
              [copy.spec.group, copy.metadata.name] = [`c${index}.example.com`, `widgets.c${index}.example.com`];
            }
            if (copy.kind === 'ResourceQuota') copy.metadata.namespace = 'quotas';
          }),
        );
        return { before, after, edits: both.map((edits) => edits.map(({ name }) => name)) };
      });
      const observations = await observed({
        prerequisites: [namespace('app'), GROWING, FIXING],
        before: pairs.map(({ before }) => before),
        subjects: pairs.map(({ after }) => ({ objects: [after] })),
      });

      const results = pairs.flatMap(({ before, after, edits }) => {
        const said = observations.filter(({ object }) => object.metadata.name === after.metadata.name);
        if (said.some(({ rule }) => ['apply-refused', 'not-checked'].includes(rule))) return [];
        const { findings } = reviewObjects([FIXING, before], [FIXING, after]);
        const review = findings.find(({ rule }) => REFUSALS.includes(rule))?.message;
        return [{ edits, review, verify: said.find(({ rule }) => rule === 'update-refused')?.message }];
      });
      const refused = results.filter(({ verify }) => verify).length;
      expect(results.filter(({ review, verify }) => !review !== !verify)).toEqual([]);
      expect(Math.min(refused, results.length - refused)).toBeGreaterThan(pairs.length / 5);
    },
    TIMEOUT,
  );

  test(
    'agree on which schema changes refuse or prune a value',
    async () => {
      const changes = fc.sample(schemaChanges, { seed: 15, numRuns: 60 * RUNS });
      // A kind has a field for each of a few changes: the server cuts a longer list of warnings short.
      const kinds = changes.flatMap((_, first) => {
        const indexes = [...changes.keys()].slice(first, first + 20);
        return first % 20 > 0 ? [] : [0, 1].map((side) => ({ kind: `Side${side}x${first}`, side, indexes }));
      });
      const fields = (indexes, value) => Object.fromEntries(indexes.map((index) => [`f${index}`, value(index)]));
      const objects = kinds.map(({ kind, side, indexes }) =>
        definition(kind, [
          served(
            'v1',
            fields(indexes, (index) => changes[index][side]),
          ),
        ]),
      );
      const resources = kinds.flatMap(({ kind, indexes }) =>
        VALUES.map((value, index) =>
          resource(
            kind,
            `${index}`,
            fields(indexes, () => value),
          ),
        ),
      );
      const observations = await observed({ subjects: [{ objects }], resources });

      expect(observations.filter(({ rule }) => rule === 'apply-refused').map(({ message }) => message)).toEqual([]);
      const lost = new Set(
        observations
          .filter(({ rule }) => rule.startsWith('resource-'))
          .map(
            ({ object, message }) => `${object.kind[4]} ${/spec\.f(\d+)/.exec(message)?.[1]} ${object.metadata.name}`,
          ),
      );
      const crds = crdsByKind(objects);
      const offline = (effects) =>
        resources.flatMap((one) =>
          faultsOfResource(one, crds.get(groupKindOf(one)))
            .filter(({ effect }) => effects.includes(effect))
            .map(({ path }) => `${one.kind[4]} ${String(path[1]).slice(1)} ${one.metadata.name}`),
        );
      const [hit, open] = [new Set(offline(['refused', 'lost'])), new Set(offline(['unjudged']))];
      const disputed = [...hit, ...lost].filter(
        (key) => hit.has(key) !== lost.has(key) && (hit.has(key) || !open.has(key)),
      );
      expect(
        disputed
          .map((key) => key.split(' '))
          .map(([side, index, value]) => JSON.stringify([changes[index]?.[side], VALUES[value]])),
      ).toEqual([]);

      const results = changes.flatMap(([before, after], index) => {
        const kept = [...VALUES.keys()].filter((value) => !lost.has(`0 ${index} ${value}`));
        const witness = kept.find((value) => lost.has(`1 ${index} ${value}`));
        const [old, now] = [before, after].map((x) => [crd([version('v1', { type: 'object', properties: { x } })])]);
        const { verdict, findings } = reviewObjects(old, now);
        const review = verdict === 'breaking' ? findings[0].message : undefined;
        const isUnjudged = !review && findings.some(({ rule }) => rule === 'schema-unjudged');
        // No one writes a schema that refuses every value.
        if (isUnjudged || kept.length === 0) return [];
        return [{ before, after, review, verify: witness === undefined ? undefined : JSON.stringify(VALUES[witness]) }];
      });
      const refused = results.filter(({ verify }) => verify).length;
      expect(results.filter(({ review, verify }) => !review !== !verify)).toEqual([]);
      expect(Math.min(refused, results.length - refused)).toBeGreaterThan(changes.length / 5);
    },
    TIMEOUT,
  );
});
