import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeOutputs } from '../../lib/api';
import { identityOf, nameOf } from '../../lib/kube/object/manifest';
import { readTree, scratch } from '../support/files';
import { newOperator, objectsOf, warned, WIDGET } from '../support/operators';

const widget = objectsOf(readFileSync(WIDGET, 'utf8'));
const instance = objectsOf(
  '{apiVersion: example.com/v1, kind: Widget, metadata: {name: sample, namespace: widget-system}}',
);
const withoutWebhook = widget.filter(({ kind }) => kind !== 'ValidatingWebhookConfiguration');
const edit = (objects, kind, change) => objects.map((one) => (one.kind === kind ? change(structuredClone(one)) : one));

function built(objects, props = {}) {
  const outdir = join(scratch(), 'dist');
  const { warnings } = writeOutputs(newOperator({ objects, name: 'widget', ...props }), {
    outdir,
    quiet: true,
    ordered: true,
    split: true,
  });
  const files = readTree(outdir);
  const bases = Object.keys(files)
    .filter((path) => /^ordered\/.*\.k8s\.yaml$/.test(path))
    .sort();
  return {
    files,
    warnings,
    bases: Object.fromEntries(bases.map((path) => [path.split('/')[1], objectsOf(files[path])])),
  };
}

test('where one base works, the first is written all the same, since a controller may be syncing it', () => {
  const bases = [widget, [...withoutWebhook, ...instance]].map((objects) => Object.keys(built(objects).bases));
  expect(bases).toEqual([['1-operator'], ['1-operator', '2-resources']]);
});

test.each([
  { cause: 'its own webhook', source: widget },
  {
    cause: 'a conversion webhook',
    source: edit(withoutWebhook, 'CustomResourceDefinition', (crd) => {
      crd.spec.versions.push({ ...crd.spec.versions[0], name: 'v2', storage: false });
      return { ...crd, spec: { ...crd.spec, conversion: { strategy: 'Webhook' } } };
    }),
  },
  {
    cause: 'a Subscription',
    source: objectsOf(
      '{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: a, namespace: widget-system}}',
    ),
  },
])('an instance that waits for $cause gets a later base, and the combined YAML stays whole', ({ source }) => {
  const { bases, files, warnings } = built([...source, ...instance]);

  expect(Object.keys(bases)).toEqual(['1-operator', '2-resources']);
  expect(bases['2-resources'].map(nameOf)).toEqual(['Widget/widget-system/sample']);
  expect(Object.values(bases).flat()).toEqual(expect.arrayContaining(objectsOf(files['widget.k8s.yaml'])));
  expect(warned(warnings, 'flux-needs-ordered-bases')).toEqual([
    expect.stringMatching(/^Widget\/widget-system\/sample: /),
  ]);
});

test.each([
  { stored: 'v2', others: [], preferred: 'v2' },
  { stored: 'v3beta1', others: ['v10', 'v2', 'v11alpha1'], preferred: 'v10' },
  { stored: 'v2beta1', others: ['next'], preferred: undefined },
  { stored: 'v1', others: ['v2'], preferred: undefined },
])(
  'a v1 instance beside $others, stored at $stored: Argo CD needs it at $preferred',
  ({ stored, others, preferred }) => {
    const source = edit(withoutWebhook, 'CustomResourceDefinition', (crd) => {
      const names = [...new Set(['v1', stored, ...others])];
      const versions = names.map((name) => ({ ...crd.spec.versions[0], name, storage: name === stored }));
      return { ...crd, spec: { ...crd.spec, versions, conversion: { strategy: 'Webhook' } } };
    });
    const found = built([...source, ...instance]).warnings.filter(({ id }) => id === 'argocd-needs-conversion');

    expect(found.map(({ remedy }) => /write it at (\w+)/.exec(remedy)[1])).toEqual(preferred ? [preferred] : []);
  },
);

test("a webhook that covers the operator's own Deployment is a warning", () => {
  const source = edit(widget, 'ValidatingWebhookConfiguration', (one) => {
    one.webhooks[0].rules = [{ apiGroups: ['apps'], resources: ['*'], operations: ['UPDATE'] }];
    return one;
  });

  expect(warned(built(source).warnings, 'operator-blocks-itself')).toEqual([expect.stringMatching(/^Deployment\//)]);
});

test('two tenants have only the shared base in common, and its Roles come before their bindings', () => {
  const [a, b] = ['team-a', 'team-b'].map((namespace) =>
    built([...widget, ...instance], { namespace, scope: 'namespaced' }),
  );
  const own = ({ bases: { '1-shared': _shared, ...rest } }) => Object.values(rest).flat().map(identityOf);
  const kinds = (name) => [...new Set(a.bases[name].map(({ kind }) => kind))];

  expect(a.bases['1-shared']).toEqual(b.bases['1-shared']);
  expect(own(a).filter((identity) => own(b).includes(identity))).toEqual([]);
  expect(['1-shared', '3-roles', '6-resources'].map(kinds)).toEqual([
    ['CustomResourceDefinition'],
    ['Role'],
    ['Widget'],
  ]);
  expect(kinds('2-admin')).toEqual(expect.arrayContaining(['Certificate', 'ValidatingWebhookConfiguration']));
  expect(Object.values(a.bases).flat().map(identityOf).sort()).toEqual(
    ['admin', 'tenant']
      .flatMap((half) => objectsOf(a.files[`split/${half}.k8s.yaml`]))
      .map(identityOf)
      .sort(),
  );
});
