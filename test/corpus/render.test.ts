import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { equal } from '../../lib/base/json';
import { parseJsonStream } from '../../lib/base/read-json';
import { toYamlStream } from '../../lib/base/yaml/write';
import { identityOf } from '../../lib/kube/object/manifest';
import { corpus, corpusOperators, describeCorpus } from '../support/corpus';
import { scratch } from '../support/files';
import { grantsOf } from '../support/grants';
import { objectsOf, rendered, view } from '../support/operators';
import { describeWith, runOk, tool } from '../support/tools';

const MARKS =
  /^(argocd\.argoproj\.io\/(sync-options|sync-wave|compare-options)|helm\.sh\/resource-policy|kustomize\.toolkit\.fluxcd\.io\/(prune|substitute))$/;

/** An object without all that docs/gitops.md says we add or drop, and without a status. */
function bare(object) {
  const { status, ...copy } = structuredClone(object);
  const { metadata, spec } = copy;
  metadata.annotations = Object.fromEntries(
    Object.entries(metadata.annotations ?? {}).filter(([key]) => !MARKS.test(key)),
  );
  delete metadata.creationTimestamp;
  delete spec?.template?.metadata?.creationTimestamp;
  if (/^(Cluster|CustomResourceDefinition$|.*WebhookConfiguration$)/.test(copy.kind)) delete metadata.namespace;
  if (spec?.preserveUnknownFields === false) delete spec.preserveUnknownFields;
  if (copy.kind === 'Secret') {
    for (const key of Object.keys(copy.data ?? {})) copy.data[key] = copy.data[key].replaceAll('\n', '');
  }
  for (const config of [
    spec?.conversion?.webhook?.clientConfig,
    ...(copy.webhooks ?? []).map((hook) => hook.clientConfig),
  ]) {
    if (config?.caBundle === 'Cg==') delete config.caBundle;
  }
  return copy;
}

function expectSameObjects(actual, expected) {
  const wanted = new Map(expected.map(bare).map((object) => [identityOf(object), object]));
  expect(actual.map(identityOf).sort()).toEqual([...wanted.keys()].sort());
  // Jest's own comparison is slow on megabytes of schema, so it runs only to show a difference.
  for (const object of actual.map(bare)) {
    if (!equal(object, wanted.get(identityOf(object)))) expect(object).toEqual(wanted.get(identityOf(object)));
  }
}

describeCorpus(describeWith('kubectl', 'kustomize'))('the corpus', () => {
  const kubectlReads = (yaml) =>
    parseJsonStream(
      runOk(tool('kubectl'), ['patch', '--local', '-f', '-', '--type', 'json', '-p', '[]', '-o', 'json'], {
        input: yaml,
      }),
      'kubectl',
    ).map(({ value }) => value);

  test.each(corpusOperators().filter((path) => !/^(bundles|olm-v1|legacy)/.test(path)))(
    '%s keeps every object and field, as kubectl reads them',
    (path) => {
      const ours = toYamlStream(rendered(corpus(path)).objects);

      expectSameObjects(kubectlReads(ours), kubectlReads(readFileSync(corpus(path))));
    },
  );

  test.each(corpusOperators())('%s: rendering our own output changes nothing', (path) => {
    const once = toYamlStream(rendered(corpus(path)).objects);
    const moved = rendered(corpus(path), { namespace: 'moved', scope: 'namespaced' }).objects;

    expect(toYamlStream(rendered(objectsOf(once)).objects) === once).toBe(true);
    expectSameObjects(rendered(moved).objects, moved);
    expectSameObjects(rendered(moved, { namespace: 'moved', scope: 'namespaced' }).objects, moved);
  });

  test('oracle-database moves whole, where kustomize leaves 20 references', () => {
    const source = corpus('manifests/oracle-database.yaml');
    const folder = scratch({
      'in.yaml': readFileSync(source),
      'kustomization.yaml': 'namespace: moved\nresources: [in.yaml]',
    });
    const mentions = (yaml) => yaml.split('oracle-database-operator-system').length - 1;

    expect(mentions(toYamlStream(rendered(source, { namespace: 'moved' }).objects))).toBe(0);
    expect(mentions(runOk(tool('kustomize'), ['build', folder]))).toBe(20);
  });

  test.each([
    { bundle: 'argocd-operator.v0.6.0', name: 'all-namespaces', props: { namespace: 'argocd-system' } },
    {
      bundle: 'argocd-operator.v0.6.0',
      name: 'own-namespace',
      props: { namespace: 'argocd-system', watch: { namespaces: ['argocd-system'] } },
    },
    {
      bundle: 'argocd-operator.v0.6.0',
      name: 'single-namespace',
      props: { namespace: 'argocd-system', watch: { namespaces: ['argocd-watch'] } },
    },
    {
      bundle: 'webhook-operator.v0.0.5',
      name: 'all-webhook-types',
      props: { namespace: 'webhook-system', certificates: 'none' },
    },
  ])('$bundle, $name: the same workloads, CRDs, webhooks and permissions as OLM v1', ({ bundle, name, props }) => {
    const folder = corpus('olm-v1/expected', bundle, name);
    // OLM leaves the namespace that a bundle was generated in where a CRD asks for a CA. We move it.
    const read = (file) =>
      readFileSync(join(folder, file), 'utf8').replace(/(?<=inject-ca-from: )[\w-]+/, props.namespace);
    const theirs = view({ objects: readdirSync(folder).flatMap((file) => objectsOf(read(file))) });
    const apartFromRbac = ({ objects }) => objects.filter(({ kind }) => !/Role|^Namespace$/.test(kind));

    const ours = rendered(corpus('olm-v1/bundles', bundle), props);

    expectSameObjects(apartFromRbac(ours), apartFromRbac(theirs));
    // OLM v1 leaves an operator that watches only other namespaces without a lease.
    const asOlm = ours.objects.filter(({ metadata }) => !metadata.name.endsWith('-leader-election'));
    expect(grantsOf(asOlm)).toEqual(grantsOf(theirs.objects));
    expect(grantsOf(theirs.objects).length).toBeGreaterThan(30);
  });
});
