/** A real API server, to judge the review's claims about it. */
import { BUILT_IN_RESOURCES } from '../../lib/kube/schema/resources';
import { object } from '../review/fixtures';
import { useCluster } from '../support/cluster';
import { waitFor } from '../support/processes';

export function urlOf({ apiVersion, kind, metadata }) {
  const plural = BUILT_IN_RESOURCES.find((resource) => resource.kind === kind)?.plural ?? 'widgets';
  const namespace = metadata.namespace ? `/namespaces/${metadata.namespace}` : '';
  return `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}${namespace}/${plural}/${metadata.name}`;
}

/** A cluster for the tests of the enclosing `describe`, with the namespaces app, one and two. */
export function useServer() {
  const cluster = useCluster();
  const apply = (manifest, query = '') =>
    cluster.request('PATCH', `${urlOf(manifest)}?fieldManager=test&force=true${query}`, manifest, {
      'content-type': 'application/apply-patch+yaml',
    });
  const mustApply = async (manifest) => {
    const { status, body } = await apply(manifest);
    if (status >= 300) throw new Error(body.message);
  };
  const established = (definition) =>
    waitFor(
      'the CRD',
      async () => (await cluster.request('GET', `/apis/${definition.spec.group}/v1/widgets`)).status === 200,
    );

  beforeAll(async () => {
    for (const name of ['app', 'one', 'two']) await mustApply(object('v1', 'Namespace', name));
    await waitFor(
      'the default account',
      async () => (await cluster.request('GET', '/api/v1/namespaces/app/serviceaccounts/default')).status === 200,
    );
  });

  return { cluster, apply, mustApply, established };
}

/** Whether `whole` has every value of `part`. Defaults may add more. */
export function contains(whole, part) {
  if (typeof part !== 'object' || part === null) return whole === part;
  return (
    typeof whole === 'object' && whole !== null && Object.keys(part).every((key) => contains(whole[key], part[key]))
  );
}
