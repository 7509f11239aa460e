/** Every operator goes to a bundle and back. What comes back, with the extras, must do the same, or the build must have said so. */
import { loadSource } from '../../../lib/api';
import { canonicalJson, clone, equal } from '../../../lib/base/json';
import { clientConfigsOf } from '../../../lib/kube/object/manifest';
import { podSpecOf, servesPodsOf } from '../../../lib/kube/workloads/pods';
import { CERTIFICATE_MOUNTS } from '../../../lib/operator/stages/certificates';
import { corpus, corpusOperators, describeCorpus, hasCorpus } from '../../support/corpus';
import { grantsOf } from '../../support/grants';
import { newOperator, WIDGET } from '../../support/operators';
import { built, testWithValidators, validatorErrors, type Built } from './support';

const CERTIFICATE_PATHS: string[] = CERTIFICATE_MOUNTS.map(({ mountPath }) => mountPath);

/** A workload as its containers see it: with the downward API resolved, and without the mounts of its serving certificate. */
function effective(workload, namespace: string) {
  const { spec } = clone(workload);
  const pod: any = podSpecOf({ ...workload, spec });
  const targets = spec.template?.metadata?.annotations?.['olm.targetNamespaces'] ?? '';
  const fields = { 'metadata.namespace': namespace, "metadata.annotations['olm.targetNamespaces']": targets };
  const mounts = pod.containers.flatMap(({ volumeMounts = [] }) => volumeMounts);
  const certificates = mounts.filter(({ mountPath }) => CERTIFICATE_PATHS.includes(mountPath)).map(({ name }) => name);
  pod.volumes = (pod.volumes ?? []).filter(({ name }) => !certificates.includes(name));
  for (const container of [...pod.containers, ...(pod.initContainers ?? [])]) {
    container.volumeMounts = (container.volumeMounts ?? []).filter(({ name }) => !certificates.includes(name));
    container.env = (container.env ?? [])
      .filter(({ name }) => !/^OLM_(INSTALL|TARGET)_/.test(name))
      .map((one) => ({
        name: one.name,
        value: fields[one.valueFrom?.fieldRef?.fieldPath] ?? one.valueFrom ?? one.value ?? '',
      }));
  }
  const labels = spec.template?.metadata?.labels;
  return JSON.parse(
    JSON.stringify({ ...spec, revisionHistoryLimit: undefined, template: { labels, pod } }).replaceAll(
      '$(OLM_INSTALL_NAMESPACE)',
      namespace,
    ),
  );
}

/** The pods and port that a call of the API server reaches. */
function destination(config, objects: readonly any[]) {
  const { name, port = 443, path = '/' } = config.service ?? {};
  const service = objects.find(({ kind, metadata }) => kind === 'Service' && metadata.name === name);
  const targetPort = service?.spec.ports.find((one) => one.port === port)?.targetPort ?? port;
  return {
    path,
    targetPort,
    servers: objects.filter((object) => service && servesPodsOf(service, object)).map(({ metadata }) => metadata.name),
  };
}

function summary(objects: readonly any[], namespace: string) {
  const byName = (some: readonly any[], value: (object: any) => unknown) =>
    Object.fromEntries(some.map((object) => [`${object.kind}/${object.metadata.name}`, value(object)]));
  const webhooks = objects.flatMap(({ kind, webhooks: all = [] }) =>
    all.map(({ name: _name, namespaceSelector: _selector, clientConfig, ...rest }) => ({
      kind,
      ...rest,
      ...destination(clientConfig, objects),
    })),
  );
  const crds = objects.filter(({ kind }) => kind === 'CustomResourceDefinition');
  return {
    workloads: byName(objects.filter(podSpecOf), (workload) => effective(workload, namespace)),
    crds: byName(crds, ({ spec: { conversion: _conversion, ...spec } }) => spec),
    calls: byName([...crds, ...objects.filter(({ kind }) => kind === 'APIService')], (object) =>
      clientConfigsOf(object).map((config) => destination(config, objects)),
    ),
    webhooks: webhooks.map((webhook) => canonicalJson(webhook)).sort(),
    selectors: objects
      .filter(({ webhooks: all }) =>
        all?.some(({ namespaceSelector }) => Object.keys(namespaceSelector ?? {}).length > 0),
      )
      .map(({ metadata }) => metadata.name),
    grants: grantsOf(objects),
  };
}

describe.each([
  ['examples/widget', WIDGET],
  ...(hasCorpus ? corpusOperators() : []).map((name) => [name, corpus(name)]),
])('%s', (_, path) => {
  let output: Built;
  let before: ReturnType<typeof summary>;
  let after: typeof before;
  beforeAll(() => {
    output = built(path, { imageRepository: undefined });
    const { objects, namespace } = output.operator.render();
    const back = newOperator({
      ...loadSource(output.packages.map((name) => output.path('bundles', name))),
      namespace,
    }).render();
    before = summary(objects, namespace);
    after = summary([...back.objects, ...output.extras.objects], namespace);
  });
  afterAll(() => (output = before = after = undefined));

  test('has the same workloads, apart from a watch setting that the build says it filled', () => {
    // A source may grant one namespace and leave the setting empty, for its user to fill.
    const { watchNamespaces } = output.operator.render();
    for (const { template } of Object.values<any>(before.workloads)) {
      for (const variable of template.pod.containers.flatMap(({ env }) => env)) {
        if (output.text.includes(`: ${variable.name} is set from olm.targetNamespaces`)) {
          variable.value ||= watchNamespaces.join(',');
        }
      }
    }
    expect(after.workloads).toEqual(before.workloads);
  });

  test('has the same CRDs, apart from those that the build says it changed', () => {
    const unreported = (crds: object) =>
      Object.entries(crds).filter(([name]) => !output.text.includes(`${name}: preserveUnknownFields`));
    expect(Object.keys(after.crds).sort()).toEqual(Object.keys(before.crds).sort());
    expect(
      unreported(before.crds)
        .filter(([name, spec]) => !equal(spec, after.crds[name]))
        .map(([name]) => name),
    ).toEqual([]);
  });

  test('has the same webhooks, conversions and APIServices, reaching the same pods', () => {
    expect([after.webhooks, after.calls]).toEqual([before.webhooks, before.calls]);
    const lost = before.selectors.filter((name) => !after.selectors.includes(name));
    expect(
      lost.filter(
        (name) =>
          !output
            .warned('olm-webhook-filter-dropped')
            .some((line) => line.includes(`/${name}: `) && line.includes('namespaceSelector')),
      ),
    ).toEqual([]);
  });

  test('has the same permissions, apart from those that the build reports', () => {
    const added = (grant: string) =>
      output.text.includes('get, list and watch namespaces') && /: (get|list|watch) \/namespaces\/$/.test(grant);
    // A bundle is read as meaning its own account where it names that in another namespace.
    const [, stale] = /'([^']+)'/.exec(output.warned('olm-binding-other-namespace').join()) ?? [];
    const meant = before.grants.map((grant) =>
      grant.replace(new RegExp(`^${stale}/`), `${output.operator.namespace}/`),
    );
    expect(after.grants.filter((grant) => meant.includes(grant) || !added(grant))).toEqual([...new Set(meant)].sort());
  });

  testWithValidators()('passes the validators', () => {
    expect(validatorErrors(output.path())).toEqual([]);
  });
});

describeCorpus()('a bundle for one namespace', () => {
  test.each(['oadp', 'cluster-logging', 'artemis'])('%s grants the same when it watches another', (name) => {
    const watchingOther = (path: string) =>
      grantsOf(newOperator({ ...loadSource(path), watch: { namespaces: ['team-a'] } }).render().objects);
    const output = built(corpus('bundles', name));

    expect(watchingOther(output.path('bundles', output.packages[0]))).toEqual(watchingOther(corpus('bundles', name)));
  });
});
