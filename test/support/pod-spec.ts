/** What a kubelet makes of a pod's spec: each container's variables, command line and files. */
import { readFileSync } from 'node:fs';
import type { Cluster } from './cluster';

export const ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

/** `$(NAME)` of a known variable is replaced, and `$$` is one dollar sign. */
export function expand(text: string, env: Record<string, string>) {
  return text.replace(/\$\$|\$\(([^)]*)\)/g, (whole, name) => (whole === '$$' ? '$' : (env[name] ?? whole)));
}

export class PodSpecReader {
  /** @param pod a Pod, with its name and namespace */
  constructor(
    private readonly cluster: Cluster,
    readonly pod: any,
  ) {}

  get account(): string {
    return this.pod.spec.serviceAccountName ?? 'default';
  }

  private async get(resource: string, name: string, optional = false) {
    const { status, body } = await this.cluster.request(
      'GET',
      `/api/v1/namespaces/${this.pod.metadata.namespace}/${resource}/${name}`,
    );
    if (status !== 200 && !optional) throw new Error(`the pod cannot start: ${body.message}`);
    return status === 200 ? body : {};
  }

  private async data(
    resource: 'configmaps' | 'secrets',
    name: string,
    optional?: boolean,
  ): Promise<Record<string, string>> {
    const { data = {} } = await this.get(resource, name, optional);
    return resource === 'secrets'
      ? Object.fromEntries(Object.keys(data).map((key) => [key, Buffer.from(data[key], 'base64').toString()]))
      : data;
  }

  private field(path: string): string {
    const [, map, key] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(path) ?? [];
    if (map) return this.pod.metadata[map]?.[key] ?? '';
    const { metadata } = this.pod;
    const fields = {
      'metadata.name': metadata.name,
      'metadata.namespace': metadata.namespace,
      'spec.serviceAccountName': this.account,
      'spec.nodeName': 'node',
      'status.podIP': '127.0.0.1',
    };
    if (!(path in fields)) throw new Error(`the field ${path} is not supported`);
    return fields[path];
  }

  /** A new token of the pod's account. It stops working when the object that it is bound to is deleted. */
  async token(spec: object = {}): Promise<string> {
    const path = `/api/v1/namespaces/${this.pod.metadata.namespace}/serviceaccounts/${this.account}/token`;
    const { status, body } = await this.cluster.request('POST', path, {
      apiVersion: 'authentication.k8s.io/v1',
      kind: 'TokenRequest',
      spec,
    });
    if (status !== 201) throw new Error(`the pod cannot start: ${body.message}`);
    return body.status.token;
  }

  /** The files that Kubernetes mounts in every container, unless it is told not to. */
  async accountFiles() {
    const mounted =
      this.pod.spec.automountServiceAccountToken ??
      (await this.get('serviceaccounts', this.account, this.account === 'default')).automountServiceAccountToken;
    return mounted === false
      ? undefined
      : {
          token: await this.token(),
          'ca.crt': readFileSync(this.cluster.caFile, 'utf8'),
          namespace: this.pod.metadata.namespace,
        };
  }

  /** Claims are as empty as an emptyDir. */
  async files(volume: any): Promise<Record<string, string>> {
    const { configMap, secret, downwardAPI, projected, serviceAccountToken, emptyDir, persistentVolumeClaim } = volume;
    if (emptyDir || persistentVolumeClaim) return {};
    if (projected) {
      return Object.assign({}, ...(await Promise.all(projected.sources.map((source) => this.files(source)))));
    }
    if (downwardAPI) {
      return Object.fromEntries(downwardAPI.items.map(({ path, fieldRef }) => [path, this.field(fieldRef.fieldPath)]));
    }
    if (serviceAccountToken) {
      return {
        [serviceAccountToken.path]: await this.token({ audiences: [serviceAccountToken.audience].filter(Boolean) }),
      };
    }
    const source = configMap ?? secret;
    if (!source) throw new Error(`the volume ${JSON.stringify(volume)} is not supported`);
    const data = await this.data(
      configMap ? 'configmaps' : 'secrets',
      source.secretName ?? source.name,
      source.optional,
    );
    return source.items
      ? Object.fromEntries(
          source.items.filter(({ key }) => !source.optional || key in data).map(({ key, path }) => [path, data[key]]),
        )
      : data;
  }

  async env(container: any, given: Record<string, string>) {
    const env = { ...given };
    for (const { prefix = '', configMapRef, secretRef } of container.envFrom ?? []) {
      const { name, optional } = configMapRef ?? secretRef;
      for (const [key, value] of Object.entries(
        await this.data(configMapRef ? 'configmaps' : 'secrets', name, optional),
      )) {
        env[prefix + key] = value;
      }
    }
    for (const { name, value = '', valueFrom } of container.env ?? []) {
      const reference = valueFrom?.configMapKeyRef ?? valueFrom?.secretKeyRef;
      if (reference) {
        const found = (
          await this.data(valueFrom.secretKeyRef ? 'secrets' : 'configmaps', reference.name, reference.optional)
        )[reference.key];
        if (found === undefined && !reference.optional) {
          throw new Error(`the pod cannot start: ${reference.name} has no key ${reference.key}`);
        }
        if (found !== undefined) env[name] = found;
      } else if (valueFrom && !valueFrom.fieldRef) {
        throw new Error(`the source of the variable ${name} is not supported`);
      } else {
        env[name] = valueFrom ? this.field(valueFrom.fieldRef.fieldPath) : expand(value, env);
      }
    }
    return env;
  }
}
