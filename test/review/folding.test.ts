import { explain } from '../../lib/explain';
import { reportEntriesOf } from '../../lib/review/report/entries';
import { formatJson, formatText } from '../../lib/review/report/format';
import { reviewObjects } from '../../lib/review/review';
import { REVIEW_RULES } from '../../lib/review/rules/review';
import { changed, crd, deployment, inApp, object, podTemplate, version } from './fixtures';

const string = { type: 'string' };
const struct = (properties, rest = {}) => ({ type: 'object', properties, ...rest });
const strings = (names, rest = {}) => struct(Object.fromEntries(names.split(' ').map((name) => [name, string])), rest);
const crds = (spec) =>
  ['a', 'b', 'c'].map((group) => crd([version('v1', spec), version('v2', spec)], {}, `${group}.example.com`));
const waiving = (...ids) => ({ waivers: ids.map((id) => ({ id, reason: 'known', place: id })) });
const summary = ({ findings }) => reportEntriesOf(findings).map(({ first, count }) => `${count} ${first.rule}`);

describe('a struct that stands at several places of several CRDs', () => {
  const side = (fields, own = 'a b') =>
    crds(struct({ in: struct({ tls: strings(fields) }), out: struct({ tls: strings(fields) }), own: strings(own) }));
  const [before, after] = [side('ca cert key'), side('cert key')];
  const review = reviewObjects(before, after);
  const [{ id }] = reportEntriesOf(review.findings);

  test('is one entry, whose findings --all and JSON still give', () => {
    expect(summary(review)).toEqual(['6 field-removed']);
    expect(formatText(review)).toContain(`(${id}, 6 findings)`);
    expect(formatText(review, { all: true }).match(/^ {2}- /gm)).toHaveLength(6);
    expect(JSON.parse(formatJson(review)).findings.map(({ entry }) => entry)).toEqual(Array(6).fill(id));
  });

  test("takes one waiver, or its findings' own", () => {
    expect(reviewObjects(before, after, waiving(id))).toMatchObject({ verdict: 'none', unusedWaivers: [] });
    expect(summary(reviewObjects(before, after, waiving(review.findings[0].id)))).toEqual(['5 field-removed']);
  });

  test('hides no other cause, and its waiver covers none', () => {
    const wider = reviewObjects(before, side('cert key', 'a'), waiving(id));

    expect(summary(wider)).toEqual(['3 field-removed']);
    expect(wider.findings[0].message).toContain('spec.own.b');
  });
});

test("an upgraded Kubernetes type is one entry for each rule, after the author's own changes", () => {
  const pod = (next) =>
    strings('nodeName hostname subdomain dnsPolicy restartPolicy schedulerName priorityClassName', {
      properties: {
        ...strings('nodeName hostname subdomain dnsPolicy restartPolicy schedulerName').properties,
        ...(next ? {} : { priorityClassName: string }),
        hostAliases: { type: 'array', items: strings('ip', next ? { required: ['ip'] } : {}) },
        imagePullSecrets: { type: 'array', items: struct({ name: next ? { ...string, default: '' } : string }) },
        resourceClaims: { type: 'array', items: strings(next ? 'name' : 'name source') },
      },
    });
  const side = (next) =>
    crds(struct({ one: pod(next), two: pod(next), postgres: { ...string, enum: next ? ['14'] : ['13', '14'] } }));

  const review = reviewObjects(side(false), side(true));

  expect(reportEntriesOf(review.findings).map(({ count, message }) => `${count} ${message}`)).toEqual([
    expect.stringMatching(/^3 spec.postgres .*"13"/),
    expect.stringMatching(/^6 spec.one.priorityClassName .* is removed$/),
    expect.stringMatching(/^6 HostAlias.ip is now required/),
    expect.stringMatching(/^6 PodResourceClaim.source is removed/),
    expect.stringMatching(/^6 LocalObjectReference.name default/),
  ]);
});

describe("a Job's refused fields", () => {
  const job = (container) => [inApp('batch/v1', 'Job', 'j', { spec: { template: podTemplate(container) } })];
  const [before, after] = [job({ args: ['a'] }), job({ args: ['b', 'c'], image: 'example.com/a:2' })];
  const refusals = (options?) =>
    reviewObjects(before, after, options).findings.filter(({ rule }) => rule === 'immutable-field');

  test('are one finding, waived by its id or by those of all its fields', () => {
    const [{ id, parts }, ...others] = refusals();

    expect([others, parts.length]).toEqual([[], 4]);
    expect(refusals(waiving(id))).toEqual([]);
    expect(refusals(waiving(...parts.map((part) => part.id)))).toEqual([]);
    expect(refusals(waiving(parts[0].id))).toHaveLength(1);
  });
});

test('the bounds that one field gets are one entry, which shows each', () => {
  const review = reviewObjects(
    crds(strings('name')),
    crds(struct({ name: { ...string, minLength: 1, maxLength: 9 } })),
  );

  expect(reportEntriesOf(review.findings)).toMatchObject([
    { count: 6, message: 'spec.name (v1, v2) maxLength set to 9, minLength set to 1' },
  ]);
});

test('a version label on objects and pods is one entry', () => {
  const side = (label) =>
    [inApp('v1', 'ConfigMap', 'c'), deployment()].map((one) =>
      changed(one, (copy) => {
        for (const { metadata } of [copy, copy.spec?.template].filter(Boolean)) {
          metadata.labels = { ...metadata.labels, version: label };
        }
      }),
    );

  expect(summary(reviewObjects(side('1'), side('2')))).toEqual(['3 field-changed']);
});

test.each([
  ['a rule that became worse', 'object-removed:5e10779cb19c', [inApp('example.com/v1', 'Widget', 'w')], []],
  [
    'a value that became hidden',
    'field-changed:acc846b299b8',
    [deployment({ args: ['--password=a'] })],
    [deployment({ args: ['--password=b'] })],
  ],
  [
    'a URL whose password became hidden',
    'webhook-widened:e10580ccb186',
    ...['https://a.example.com', 'https://me:pw@b.example.com'].map((url) => [
      object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'v', {
        webhooks: [{ name: 'a', clientConfig: { url } }],
      }),
    ]),
  ],
] as [string, string, any[], any[]][])(
  'a stale waiver is unused, and hides nothing: %s',
  (_name, id, before, after) => {
    const { waived, unusedWaivers } = reviewObjects(before, after, waiving(id));

    expect([waived, unusedWaivers]).toMatchObject([[], [{ id: 'waiver-unused' }]]);
  },
);

test('explain says what a rule means', () => {
  expect(explain('data-left-behind')).toContain(REVIEW_RULES['data-left-behind'][2]);
});
