import { join } from 'node:path';
import { loadSource, writeOutputs } from '../../lib/api';
import { inApplyOrder } from '../../lib/kube/order';
import { corpus, describeCorpus } from '../support/corpus';
import { scratch } from '../support/files';
import { newOperator, objectsOf, WIDGET } from '../support/operators';
import { describeWith, runOk, tool } from '../support/tools';

function expectOverlayToEqualMove(source, props = {}) {
  const folder = scratch({
    'overlay/kustomization.yaml': 'namespace: elsewhere\nresources: [../dist]\ntransformers: [../dist/relocate]\n',
  });
  const operator = newOperator({ ...loadSource(source), ...props });
  writeOutputs(operator, { outdir: join(folder, 'dist'), quiet: true });
  const build = (path) => inApplyOrder(objectsOf(runOk(tool('kustomize'), ['build', join(folder, path)])));

  expect(build('dist')).toEqual(operator.render().objects);
  expect(build('overlay')).toEqual(operator.render({ namespace: 'elsewhere' }).objects);
}

describeWith('kustomize')('the output folder under real kustomize', () => {
  test('is a base, and an overlay with its transformer moves every reference', () => {
    const grpcServer = {
      image: 'example.com/api:1',
      config: { mountPath: '/etc/api', files: { 'api.yaml': 'peer: widget-webhook.widget-system.svc\n' } },
    };

    expectOverlayToEqualMove(WIDGET, { grpcServer });
  });

  describeCorpus()('with the corpus', () => {
    test.each(['manifests/oracle-database.yaml', 'manifests/gatekeeper.yaml', 'bundles/metallb'])('%s', (path) => {
      expectOverlayToEqualMove(corpus(path));
    });
  });
});
