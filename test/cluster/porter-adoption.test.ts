/** Our YAML over a running install of upstream's manifest, with Porter's real programs. CONTRIBUTING.md names the variables. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { containerOf, MANAGER, porter, SYSTEM } from '../porter/fixtures';
import { corpus, describeCorpus } from '../support/corpus';
import { useNode } from '../support/node';
import { objectsOf, view } from '../support/operators';
import { ROOT } from '../support/tools';
import { agentConfig, describePorter, outputsOf, usePorterImages } from './porter-images';
import { PorterRun } from './porter-run';

describeCorpus(describePorter())("over upstream's running install", () => {
  const cluster = useNode();
  usePorterImages(cluster);
  const run = new PorterRun(cluster);
  const namespace = 'apps';
  let url: string;

  beforeAll(async () => {
    url = await run.addStore(SYSTEM);
    const upstream = objectsOf(readFileSync(corpus('manifests/porter-upstream.yaml'), 'utf8'));
    await run.apply(upstream, '--force-conflicts');
    // The namespace is prepared by hand, and has no PorterConfig, so it uses the manager's built-in store.
    const prepared = porter({ agentConfig, namespaces: [namespace] }).objects;
    const names = [
      `Namespace/${namespace}`,
      'ServiceAccount/porter-agent',
      'RoleBinding/porter-agent',
      'AgentConfig/default',
    ];
    cluster.apply(
      prepared.filter(
        ({ kind, metadata }) => names.includes(`${kind}/${metadata.name}`) && metadata.namespace !== SYSTEM,
      ),
    );
    await run.install(namespace);
  });

  test('with the default store the manager does not start, and says why', async () => {
    await run.apply(porter({ agentConfig }).objects, '--force-conflicts');
    const message = await cluster.until('the guard to fail', async () => {
      const [pod] = await cluster.pods(SYSTEM, 'app.kubernetes.io/name=porter-operator');
      return pod.status.initContainerStatuses[0].lastState.terminated.message;
    });
    expect(message).toContain(`apps/hello (in ${url})`);
    const managers = await cluster.pods(SYSTEM, 'control-plane=controller-manager');
    expect(managers.map(({ status }) => status.phase)).toEqual(['Pending']);
  });

  test('with the adoption example it starts, and a change is an upgrade', async () => {
    const output = view({ objects: objectsOf(cluster.ok(['kustomize', join(ROOT, 'examples/porter-adoption')])) });
    const reachable = porter({ agentConfig });
    const installer = (one) => containerOf(one.one('Deployment'), 'install-kubernetes-plugin');
    installer(output).args = installer(reachable).args;
    output.one('AgentConfig').spec = reachable.one('AgentConfig').spec;
    await run.apply(output.objects);
    await cluster.ready(SYSTEM, MANAGER);
    await run.upgrade(namespace);
    expect(await run.actions(namespace)).toEqual(['install', 'upgrade']);
  });

  test('the namespace is told why it has no sensitive outputs, and gets them once it is listed', async () => {
    await run.untilWarned(namespace, 'gave no outputs');
    await run.apply(porter({ agentConfig, storage: { url }, namespaces: [namespace] }).objects);
    expect(await run.outputs(namespace)).toEqual(outputsOf(namespace));
    expect(await run.actions(namespace)).toEqual(['install', 'upgrade']);
  });
});
