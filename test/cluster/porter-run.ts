/** What a user of Porter does, on a cluster that runs its programs. Each namespace has one Installation, `hello`. */
import { installation, MANAGER, porter } from '../porter/fixtures';
import type { NodeCluster } from '../support/node';
import { BUNDLE } from './porter-images';

export class PorterRun {
  constructor(private readonly cluster: NodeCluster) {}

  async apply(objects: readonly any[], ...flags: string[]) {
    this.cluster.apply(
      objects.filter(({ kind }) => kind === 'CustomResourceDefinition'),
      ...flags,
    );
    await this.cluster.established();
    this.cluster.apply(objects, ...flags);
  }

  read(namespace: string, path: string) {
    return this.cluster.read(`/apis/getporter.org/v1/namespaces/${namespace}/${path}`);
  }

  /** Starts a MongoDB that is no part of the install, as the Service `mongodb`, and gives its URL. */
  async addStore(namespace: string) {
    const output = porter({ namespace });
    const objects = [output.one('StatefulSet'), output.one('Service', 'porter-operator-mongodb')];
    this.cluster.apply([output.one('Namespace')], '--force-conflicts');
    this.cluster.apply(JSON.parse(JSON.stringify(objects).replaceAll('porter-operator-mongodb', 'mongodb')));
    await this.cluster.ready(namespace, 'mongodb', 'statefulsets');
    return `mongodb://mongodb.${namespace}.svc.cluster.local`;
  }

  async install(namespace: string) {
    const isReady = async () => (await this.read(namespace, 'agentconfigs/default')).status.ready;
    await this.cluster.until(`the AgentConfig of ${namespace}`, isReady);
    this.cluster.apply([installation(namespace, 'hello', BUNDLE)]);
    await this.untilSucceeded(namespace);
  }

  /** Changes a parameter. With the installation's record Porter upgrades it, and without that it installs it again. */
  async upgrade(namespace: string) {
    const patch = JSON.stringify({ spec: { parameters: { size: 2 } } });
    this.cluster.ok(['patch', 'installation', 'hello', '-n', namespace, '--type=merge', '-p', patch]);
    await this.untilSucceeded(namespace);
  }

  outputs(namespace: string) {
    const read = async () => (await this.read(namespace, 'installationoutputs/hello')).status.outputs;
    return this.cluster.until(`the outputs in ${namespace}`, read);
  }

  untilWarned(namespace: string, text: string) {
    return this.cluster.until(`a warning '${text}' in ${namespace}`, async () => {
      const { items } = await this.cluster.read(`/api/v1/namespaces/${namespace}/events?fieldSelector=type%3DWarning`);
      return items.some(({ message }) => message.includes(text));
    });
  }

  /** The actions that the bundle has carried out in a namespace, by its own account. */
  async actions(namespace: string) {
    const pods = await this.cluster.pods(namespace, 'getporter.org/jobType=bundle-installer');
    const logs = await Promise.all(pods.map((pod) => this.cluster.log(pod)));
    return logs.map((log) => /^ran (\w+)/.exec(log)?.[1]).sort();
  }

  /** Deletes the pods of the manager and of MongoDB, and waits for their successors. */
  async restart(namespace: string, prefix = '') {
    const selector = 'app.kubernetes.io/name in (porter-operator, porter-operator-mongodb)';
    this.cluster.ok(['delete', 'pods', '-n', namespace, '--selector', selector]);
    await this.cluster.ready(namespace, `${prefix}porter-operator-mongodb`, 'statefulsets');
    await this.cluster.ready(namespace, prefix + MANAGER);
  }

  private untilSucceeded(namespace: string) {
    return this.cluster.until(`the Installation in ${namespace} to succeed`, async () => {
      const { metadata, status } = await this.read(namespace, 'installations/hello');
      const action = await this.read(namespace, `agentactions/${status.action.name}`);
      const isLatest = action.metadata.labels['getporter.org/resourceGeneration'] === String(metadata.generation);
      return isLatest && status.phase === 'Succeeded';
    });
  }
}
