import { loadSource } from '../../../lib/api';
import { inApplyOrder } from '../../../lib/kube/ordering/order';
import { newPorter } from '../../porter/fixtures';
import { corpus, corpusOperators, describeCorpus } from '../../support/corpus';
import { newOperator, WIDGET } from '../../support/operators';
import { describeWith } from '../../support/tools';
import { baseOf, everything, faultsOf } from './support';

/** Schemas are most of kustomize's time, and no overlay changes them. */
const withoutSchemas = (objects) =>
  objects.map((object) =>
    object.kind === 'CustomResourceDefinition' && object.spec.versions
      ? {
          ...object,
          spec: { ...object.spec, versions: object.spec.versions.map((one) => ({ ...one, schema: undefined })) },
        }
      : object,
  );

function expectNoFault(operator) {
  const base = baseOf(operator);
  const result = base.overlay(everything(base.objects)).objects;
  const listed = base.file('relocate/README.md').replaceAll('\\', '');
  const isListed = (fault) => fault.endsWith('keeps its image') && listed.includes(fault.split(' keeps')[0]);

  expect(faultsOf(base.objects, result).filter((fault) => !isListed(fault))).toEqual([]);
  expect(base.overlay(everything(base.objects), 'kubectl').objects).toEqual(result);
  expect(base.overlay({}).objects).toEqual(base.objects);
}

function expectOverlayToEqualMove(operator) {
  const moved = baseOf(operator).overlay({ namespace: 'elsewhere' }).objects;

  expect(inApplyOrder(moved)).toEqual(operator.render({ namespace: 'elsewhere' }).objects);
}

describeWith('kustomize', 'kubectl')('an overlay with a namespace, a prefix, a suffix, labels and images', () => {
  test('breaks things without relocate/, so the oracle has something to find', () => {
    const base = baseOf(newOperator(loadSource(WIDGET)));
    const { images: _images, ...changes } = everything(base.objects);

    const faults = faultsOf(base.objects, base.build({ resources: ['../dist'], ...changes }).objects).join('\n');

    expect(faults).toMatch(/dnsNames[^]*keeps its image|keeps its image[^]*dnsNames/);
  });

  test.each([{ scope: 'cluster' }, { scope: 'namespaced' }, { server: { placement: 'deployment' } }] as const)(
    'breaks nothing in Porter with %j',
    (props) => expectNoFault(newPorter(props)),
  );

  describeCorpus()('on the corpus', () => {
    test.each(corpusOperators())('breaks nothing in %s', (path) => {
      const source = loadSource(corpus(path));

      expectNoFault(
        newOperator({
          ...source,
          objects: withoutSchemas(source.objects),
          accept: [{ rule: 'api-removed', reason: 'Some bundles are old.' }],
        }),
      );
    });
  });
});

describeWith('kustomize')('an overlay with a namespace equals a build for that namespace', () => {
  test('with a configuration file', () => {
    const config = { mountPath: '/etc/api', files: { 'api.yaml': 'peer: widget-webhook.widget-system.svc\n' } };

    expectOverlayToEqualMove(
      newOperator({ ...loadSource(WIDGET), grpcServer: { image: 'example.com/api:1', config } }),
    );
  });

  describeCorpus()('on the corpus', () => {
    test.each(['manifests/oracle-database.yaml', 'manifests/gatekeeper.yaml', 'bundles/metallb'])('%s', (path) => {
      expectOverlayToEqualMove(newOperator(loadSource(corpus(path))));
    });
  });
});
