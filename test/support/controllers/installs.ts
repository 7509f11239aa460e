/** The operators that the real controllers are given, and what is asked of a cluster that has them. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { Testing } from 'cdk8s';
import { loadSource, PorterOperator, writeOutputs, type Operator } from '../../../lib';
import { toYamlStream } from '../../../lib/base/yaml/write';
import { clientConfigsOf } from '../../../lib/kube/object/manifest';
import { neededCrds } from '../../../lib/kube/ordering/needs';
import { phasesOf } from '../../../lib/kube/ordering/phases';
import { containersOf } from '../../../lib/kube/workloads/pods';
import { blockedInOneBase } from '../../../lib/outputs/gitops/bases';
import type { Cluster } from '../cluster';
import { corpus, hasCorpus } from '../corpus';
import { newOperator, objectsOf } from '../operators';
import { waitFor } from '../processes';
import { kiln, wildcardKiln } from './kiln';

/** With an instance that its own webhook covers, as a team would keep beside it. */
function fromCorpus(name: string, path: string, instance: object) {
  return {
    name,
    make(props) {
      const source = loadSource(corpus(path));
      const foreign = neededCrds(source.objects).flatMap(({ group, objects }) =>
        group === 'cert-manager.io' ? [] : objects,
      );
      const objects = [...source.objects.filter((object) => !foreign.includes(object)), instance];
      return newOperator({
        ...source,
        objects,
        name,
        namespace: name,
        certificates: 'cert-manager',
        crds: { descriptions: false },
        ...props,
      });
    },
  };
}

const instance = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: { name: 'sample' }, spec });

export const INSTALLS = [
  { name: 'kiln', make: (props) => newOperator({ ...kiln('kiln'), ...props }) },
  { name: 'wildcard', make: (props) => newOperator({ ...wildcardKiln('wildcard'), ...props }) },
  { name: 'porter', make: (props) => new PorterOperator(Testing.chart(), 'Operator', props) },
  ...(hasCorpus
    ? [
        fromCorpus(
          'cloudnative-pg',
          'manifests/cloudnative-pg.yaml',
          instance('postgresql.cnpg.io/v1', 'ScheduledBackup', { cluster: { name: 'a' }, schedule: '0 0 0 * * *' }),
        ),
        fromCorpus(
          'metallb',
          'bundles/metallb',
          instance('metallb.io/v1beta1', 'IPAddressPool', { addresses: ['192.0.2.0/24'] }),
        ),
        fromCorpus(
          'opentelemetry',
          'bundles/opentelemetry',
          instance('opentelemetry.io/v1alpha1', 'Instrumentation', {}),
        ),
        fromCorpus(
          'netobserv',
          'bundles/netobserv',
          instance('flows.netobserv.io/v1alpha1', 'FlowMetric', { metricName: 'a', type: 'Counter' }),
        ),
        fromCorpus(
          'oracle',
          'manifests/oracle-database.yaml',
          instance('database.oracle.com/v4', 'AutonomousContainerDatabase', {}),
        ),
      ]
    : []),
];

/** Writes an output folder into a repository, and gives its objects and the paths of its ordered bases. */
export function build(made: Operator, repository: string, folder: string) {
  const { scope, objects } = made.render();
  const ordered = scope === 'namespaced' || blockedInOneBase(phasesOf(objects)).length > 0;
  const { files } = writeOutputs(made, { outdir: join(repository, folder), quiet: true, split: true, ordered });
  return {
    objects,
    images: objects.flatMap(containersOf).map(({ image }) => String(image)),
    bases: files
      .flatMap((file) => /^(ordered\/.*)\/kustomization\.yaml$/.exec(file)?.[1] ?? [])
      .map((path) => `${folder}/${path}`),
  };
}

/** The objects that a generated README tells its reader to apply. */
export function objectsInReadme(folder: string) {
  const blocks = readFileSync(join(folder, 'README.md'), 'utf8').split('\n\n');
  return objectsOf(blocks.find((block) => block.startsWith('    apiVersion')).replace(/^ {4}/gm, ''));
}

/** Every image is another, as in a new release. */
export const UPGRADE = { images: { registry: 'next.example.com' } };

/** The objects as the cluster has them. */
export function live(cluster: Cluster, objects: readonly any[]): any[] {
  const found = JSON.parse(cluster.ok(['get', '-f', '-', '-o', 'json'], toYamlStream(objects)));
  return found.items ?? [found];
}

/** Waits until each webhook's live caBundle vouches for the certificate that its Service serves. Gives their number. */
export async function trustedWebhooks(cluster: Cluster, objects: readonly any[]) {
  const callers = objects.filter((object) => clientConfigsOf(object).length > 0);
  if (callers.length === 0) return 0;
  return waitFor('the webhooks to be trusted', async () => {
    const configs: any[] = live(cluster, callers).flatMap(clientConfigsOf);
    for (const {
      service: { name, namespace },
      caBundle,
    } of configs) {
      const { body } = await cluster.request(
        'GET',
        `/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices/${name}`,
      );
      const ca = Buffer.from(caBundle, 'base64');
      const socket = connect({
        host: body.endpoints[0].addresses[0],
        port: body.ports[0].port,
        servername: `${name}.${namespace}.svc`,
        ca,
      });
      await once(socket, 'secureConnect');
      socket.destroy();
    }
    return configs.length;
  });
}
