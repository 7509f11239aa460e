import { reviewObjects } from '../../lib/review/review';
import { changed, crd, said, version } from './fixtures';
import { BREAKS, KEEPS } from './schema-cases';

const struct = (properties: object) => ({ type: 'object', properties });
const spec = struct({ size: { type: 'integer' } });

describe('schemas', () => {
  test.each([...BREAKS, ...KEEPS])('$name is $rule', ({ before, after, rule }) => {
    expect(reviewObjects([crd([version('v1', before)])], [crd([version('v1', after)])]).findings[0].rule).toBe(rule);
  });

  test('a removed object is one finding, for all the versions that lose it', () => {
    const both = (schema) => [crd([version('v1beta1', schema), version('v1', schema)])];

    expect(
      said(both(struct({ tls: struct({ key: { type: 'string' }, cert: { type: 'string' } }) })), both(struct({}))),
    ).toEqual(['field-removed: spec.tls (v1, v1beta1) is removed']);
  });

  test('a v1beta1 choice of string or integer is the same as int-or-string', () => {
    const anyOf = [{ type: 'string' }, { type: 'integer' }];
    const side = (port) => [crd([version('v1', struct({ port }))])];

    expect(said(side({ anyOf }), side({ anyOf: anyOf.toReversed(), 'x-kubernetes-int-or-string': true }))).toEqual([]);
  });

  test('requiring what every resource has refuses nothing', () => {
    const before = crd([version('v1', spec)]);
    const after = changed(
      before,
      (copy) => (copy.spec.versions[0].schema.openAPIV3Schema.required = ['kind', 'metadata']),
    );

    expect(reviewObjects([before], [after]).verdict).toBe('info');
  });

  test('descriptions fold into a count', () => {
    const described = (description) => [
      crd([version('v1', struct({ a: { type: 'string', description }, b: { type: 'string', description } }))]),
    ];

    expect(reviewObjects(described('old'), described('new')).findings).toMatchObject([
      { severity: 'info', message: '2 descriptions edited' },
    ]);
  });
});

test('a status subresource that moves into its version, as v1 asks, is no change of the API', () => {
  const subresources = { status: {} };
  const old = (rest) => [
    {
      ...crd([version('v1', spec)], { preserveUnknownFields: false, ...rest }),
      apiVersion: 'apiextensions.k8s.io/v1beta1',
    },
  ];
  const now = [crd([version('v1', spec, { subresources })])];

  expect(said(old({ subresources }), now)).toEqual([]);
  expect(said(old({}), now)).toEqual(['api-changed: spec.versions[v1].subresources.status set to {}']);
});

describe('versions', () => {
  const [v1, beta] = [version('v1', spec), version('v1beta1', spec)];
  const schemaless = version('v1beta1', { type: 'object', 'x-kubernetes-preserve-unknown-fields': true });
  const webhook = { conversion: { strategy: 'Webhook' } };
  const other = version('v2', struct({ size: { type: 'string' } }));

  test.each([
    ['a removed version', crd([beta, v1]), crd([v1]), ['version-removed: version v1beta1 is removed']],
    [
      'a version no longer served',
      crd([beta, v1]),
      crd([{ ...beta, served: false }, v1]),
      ['version-removed: version v1beta1 is no longer served'],
    ],
    [
      'a removed version that was not served',
      crd([{ ...beta, served: false }, v1]),
      crd([v1]),
      [expect.stringMatching(/^api-changed: .*storedVersions/)],
    ],
    [
      'a version that only status lists',
      { ...crd([v1]), status: { storedVersions: ['v0', 'v1'] } },
      crd([v1]),
      [expect.stringMatching(/^version-removed: version v0/)],
    ],
    ['reordered versions', crd([beta, v1]), crd([v1, beta]), []],
    ['a compatible version', crd([v1]), crd([v1, version('v2', spec)]), []],
    [
      'another storage version',
      crd([beta, v1]),
      crd([
        { ...beta, storage: true },
        { ...v1, storage: false },
      ]),
      [expect.stringMatching(/^api-changed: objects are stored as v1beta1/)],
    ],
    [
      'a version that differs',
      crd([v1]),
      crd([other, v1]),
      ['versions-disagree: from v1 to v2, spec.size changes type from integer to string'],
    ],
    ['a version that differs, with a webhook', crd([v1], webhook), crd([v1, other], webhook), []],
    [
      'a new field, beside an older version that keeps any field',
      crd([schemaless, v1]),
      crd([schemaless, version('v1', struct({ ...spec.properties, colour: { type: 'string' } }))]),
      [],
    ],
    [
      'versions that differed already',
      crd([v1, other]),
      changed(crd([v1, other]), (copy) => (copy.metadata.labels = { a: 'b' })),
      [],
    ],
    [
      'a new status subresource',
      crd([v1]),
      crd([{ ...v1, subresources: { status: {} } }]),
      ['api-changed: spec.versions[v1].subresources.status set to {}'],
    ],
    [
      'another scope',
      crd([v1]),
      crd([v1], { scope: 'Cluster' }),
      ['scope-changed: spec.scope "Namespaced" -> "Cluster"'],
    ],
  ])('%s', (_name, before, after, want) => {
    expect(said([before], [after])).toEqual(want);
  });

  test('a v1beta1 CRD is compared with its v1 form, which prunes', () => {
    const before = {
      ...crd(undefined, { version: 'v1', validation: v1.schema }),
      apiVersion: 'apiextensions.k8s.io/v1beta1',
    };

    expect(said([before], [crd([v1])])).toEqual([expect.stringMatching(/^field-removed: .*preserveUnknownFields/)]);
    expect(said([changed(before, (copy) => (copy.spec.preserveUnknownFields = false))], [crd([v1])])).toEqual([]);
  });
});
