import { reviewObjects } from '../../lib/review/review';
import { changed, crd, object, version } from '../review/fixtures';
import { BREAKS, KEEPS } from '../review/schema-cases';
import { describeCluster } from '../support/cluster';
import { waitFor } from '../support/processes';
import { contains, urlOf, useServer } from './review-server';
import { GROWING, UPDATES } from './review-updates';

describeCluster()('breaking findings and a real API server', () => {
  const { cluster, apply, mustApply, established } = useServer();

  describe('updates', () => {
    test.each(UPDATES.map((update, index) => ({ ...update, index })))(
      '$name',
      async ({ before: template, change, refused, index }) => {
        const before = changed(template, (copy) => (copy.metadata.name = `case-${index}`));
        const after = changed(before, change);
        await mustApply(before);
        if (before.kind === 'PersistentVolumeClaim') {
          const bound = await cluster.request(
            'PATCH',
            `${urlOf(before)}/status`,
            { status: { phase: 'Bound', capacity: { storage: '2Gi' } } },
            { 'content-type': 'application/merge-patch+json' },
          );
          expect(bound.status).toBe(200);
        }
        if (before.spec?.storageClassName) await mustApply(GROWING);

        const { status, body } = await apply(after, '&dryRun=All');
        const { findings } = reviewObjects([before], [after]);

        expect([status, status === 200 ? '' : body.message]).toEqual(refused ? [422, expect.any(String)] : [200, '']);
        expect(findings.some(({ rule }) => ['immutable-field', 'defaulted-field'].includes(rule))).toBe(refused);
        expect(findings).not.toEqual([]);
      },
    );

    const spec = { type: 'object' };
    test.each([
      ['scope-changed', (copy) => (copy.spec.scope = 'Cluster')],
      ['immutable-field', (copy) => (copy.spec.names.kind = 'Gadget')],
      ['version-removed', (copy) => (copy.spec.versions = [version('v2', spec, { storage: true })])],
    ])('a CRD update with the finding %s is refused', async (name, change) => {
      const before = crd([version('v1', spec)], {}, `${name}.example.com`);
      await mustApply(before);
      await established(before);

      expect((await apply(changed(before, change))).status).toBe(422);
      expect(reviewObjects([before], [changed(before, change)]).findings[0]).toMatchObject({
        rule: name,
        severity: 'breaking',
      });
    });

    test('a field that a CRD fixes with self == oldSelf', async () => {
      const properties = {
        fixed: { type: 'string', 'x-kubernetes-validations': [{ rule: 'self == oldSelf' }] },
        free: { type: 'string' },
      };
      const definition = crd([version('v1', { type: 'object', properties })], {}, 'fixed.example.com');
      const widget = (values) =>
        object('fixed.example.com/v1', 'Widget', 'w', { metadata: { namespace: 'app' }, spec: values });
      const before = widget({ fixed: 'a', free: 'a' });
      await mustApply(definition);
      await established(definition);
      await mustApply(before);

      for (const [values, refused] of [
        [{ fixed: 'b', free: 'a' }, true],
        [{ fixed: 'a', free: 'b' }, false],
        [{ free: 'a' }, false],
      ] as const) {
        expect((await apply(widget(values), '&dryRun=All')).status).toBe(refused ? 422 : 200);
        expect(reviewObjects([definition, before], [definition, widget(values)]).verdict).toBe(
          refused ? 'breaking' : 'info',
        );
      }
    });
  });

  describe('schemas', () => {
    const cases = [...BREAKS, ...KEEPS].map((item, index) => ({ ...item, index, breaks: index < BREAKS.length }));
    // One CRD a side, with each case as a field of its own.
    const definitionOf = (side) => {
      const properties = Object.fromEntries(cases.map((item) => [`case${item.index}`, item[side]]));
      return crd([version('v1', { type: 'object', properties })], {}, `${side}.example.com`);
    };
    beforeAll(async () => {
      for (const side of ['before', 'after']) await mustApply(definitionOf(side));
      for (const side of ['before', 'after']) await established(definitionOf(side));
    });

    test.each(cases)('$name', async ({ before, after, spec, index, breaks }) => {
      const keeps = async (side) => {
        const widget = object(`${side}.example.com/v1`, 'Widget', 'w', { spec: { [`case${index}`]: spec } });
        const { status, body } = await cluster.request(
          'POST',
          `/apis/${side}.example.com/v1/namespaces/app/widgets?dryRun=All`,
          widget,
        );
        expect([201, 422]).toContain(status);
        return status === 201 && contains(body.spec, widget.spec);
      };

      expect(await keeps('before')).toBe(true);
      expect(await keeps('after')).toBe(!breaks);
      expect(reviewObjects([crd([version('v1', before)])], [crd([version('v1', after)])]).verdict === 'breaking').toBe(
        breaks,
      );
    });

    test('a version that is no longer served is not found', async () => {
      const before = crd(
        [version('v1', { type: 'object' }), version('v2', { type: 'object' })],
        {},
        'served.example.com',
      );
      const after = changed(before, (copy) => (copy.spec.versions[1].served = false));
      const status = async () => (await cluster.request('GET', '/apis/served.example.com/v2/widgets')).status;
      await mustApply(before);
      await waitFor('v2', async () => (await status()) === 200);
      await mustApply(after);
      await waitFor('v2 to go', async () => (await status()) === 404);

      expect(reviewObjects([before], [after]).findings).toMatchObject([{ rule: 'version-removed' }]);
    });
  });
});
