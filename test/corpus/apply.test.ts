import { loadSource } from '../../lib/api';
import { toYaml } from '../../lib/base/yaml/write';
import { nameOf } from '../../lib/kube/object/manifest';
import { Resources } from '../../lib/kube/schema/resources';
import { describeCluster, useCluster } from '../support/cluster';
import { corpus, corpusOperators, describeCorpus } from '../support/corpus';
import { newOperator } from '../support/operators';
import { waitFor } from '../support/processes';
import { standInCrds } from '../support/stand-ins';

describeCorpus(describeCluster())('the API server accepts every operator, in a new namespace and both scopes', () => {
  const cluster = useCluster({ controllers: false });
  const standIns = new Set();

  /** Server-side apply with strict validation. Operators' CRDs and webhooks clash and intercept, so only what others need is stored. */
  function apply(object, resources, stored) {
    const { group, plural } = resources.of(object) ?? { group: 'unknown', plural: `${object.kind.toLowerCase()}s` };
    const { name, namespace } = object.metadata;
    const path = `/${group ? 'apis' : 'api'}/${object.apiVersion}${namespace ? `/namespaces/${namespace}` : ''}/${plural}/${encodeURIComponent(name)}`;
    return cluster.request(
      'PATCH',
      `${path}?fieldManager=test&force=true&fieldValidation=Strict${stored ? '' : '&dryRun=All'}`,
      toYaml(object),
      { 'content-type': 'application/apply-patch+yaml' },
    );
  }

  test.each(corpusOperators())('%s', async (path) => {
    const source = loadSource(corpus(path));
    const judged = new Set();
    for (const scope of ['cluster', 'namespaced'] as const) {
      const namespace = `${scope}-${corpusOperators().indexOf(path)}`;
      const { objects, warnings } = newOperator({ ...source, namespace, scope }).render();
      const resources = new Resources(objects);
      // cert-manager's own bundle holds the CRDs of its Certificate, which stand-ins replace like anyone's.
      for (const crd of standInCrds(objects.filter(({ kind }) => kind !== 'CustomResourceDefinition')).filter(
        ({ metadata }) => !standIns.has(metadata.name),
      )) {
        standIns.add(crd.metadata.name);
        await apply(crd, resources, true);
        await waitFor(
          crd.metadata.name,
          async () =>
            (
              await cluster.request(
                'GET',
                `/apis/${crd.spec.group}/${crd.spec.versions[0].name}/${crd.spec.names.plural}`,
              )
            ).status === 200,
        );
      }

      const refused = [];
      for (const object of objects.filter((one) => !judged.has(toYaml(one)))) {
        judged.add(toYaml(object));
        const { status, body } = await apply(object, resources, object.kind === 'Namespace');
        const foretold = warnings.some(
          ({ place, cause }) => place === nameOf(object) && cause.includes('and later refuse'),
        );
        if (status >= 300 && !foretold) refused.push(`${nameOf(object)}: ${body.message ?? body}`);
      }

      expect(refused).toEqual([]);
      expect(objects.some(({ kind }) => scope === 'namespaced' && /^ClusterRole/.test(kind))).toBe(false);
    }
  });
});
