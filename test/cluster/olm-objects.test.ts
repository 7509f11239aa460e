/** The real API server, with OLM's own CRDs, judges what we write for OLM. */
import { Testing } from 'cdk8s';
import { PorterOperator } from '../../lib';
import { Resources } from '../../lib/kube/schema/resources';
import { built, largeCase, widget, withConversions } from '../outputs/olm/support';
import { describeCluster, useCluster } from '../support/cluster';
import { corpus, corpusOperators, describeCorpus } from '../support/corpus';

describeCorpus(describeCluster())("with OLM's CRDs", () => {
  const cluster = useCluster({ controllers: false });
  beforeAll(async () => {
    cluster.ok(['create', '-f', corpus('olm-crds')]);
    await cluster.established();
  });

  async function refusals(objects: readonly any[]) {
    const resources = new Resources([]);
    const found = [];
    for (const { metadata, ...object } of objects) {
      const isOlms = object.apiVersion.startsWith('operators.coreos.com/');
      const { plural, namespaced } = isOlms
        ? { plural: `${object.kind.toLowerCase()}s`, namespaced: true }
        : resources.of({ ...object, metadata });
      const path = `/${object.apiVersion === 'v1' ? 'api' : 'apis'}/${object.apiVersion}${namespaced ? '/namespaces/default' : ''}/${plural}?dryRun=All&fieldValidation=Strict`;
      const { status, body } = await cluster.request('POST', path, {
        ...object,
        metadata: { ...metadata, namespace: undefined },
      });
      if (status !== 201) found.push(`${object.kind}/${metadata.name}: ${body.message}`);
    }
    return found;
  }

  test.each([
    ...corpusOperators().map((name) => [name, () => corpus(name)] as const),
    ['Porter', () => new PorterOperator(Testing.chart(), 'Porter', { scope: 'cluster' })],
    ['Porter, namespaced', () => new PorterOperator(Testing.chart(), 'Porter', { scope: 'namespaced' })],
    ['451 CRDs', () => [...widget(), ...withConversions(largeCase())]],
  ])(
    'accepts the ClusterServiceVersions of %s, their Deployments and bindings, and what installs them',
    async (_, source) => {
      const output = built(source());
      const deployments = output.csv.spec.install.spec.deployments.map(({ name, spec }) => ({
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        metadata: { name },
        spec,
      }));
      const installers = output.documents('install/v0.k8s.yaml').filter(({ kind }) => kind !== 'Namespace');
      const bindings = [...output.files.keys()]
        .filter((path) => path.endsWith('rolebinding.yaml'))
        .flatMap((path) => output.documents(path.slice('olm/'.length)));

      expect(
        await refusals([...output.packages.map(output.csvOf), ...deployments, ...bindings, ...installers]),
      ).toEqual([]);
    },
  );
});
