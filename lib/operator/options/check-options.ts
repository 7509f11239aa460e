/** What a schema cannot say about the options. */
import { OpsynthError } from '../../base/errors';
import { formatPath, type Path } from '../../base/json';
import type { Document } from '../../base/validate';
import { parseImage } from '../../kube/images/image-reference';
import { isDnsLabel, isDnsSubdomain, isLabelKey, isLabelValue, toDnsLabel } from '../../kube/object/names';
import { parseSelector } from '../../kube/workloads/selectors';
import type { GrpcServerOptions } from '../grpc/options';
import type { Target } from './change-options';
import type { ImageOptions, OperatorOptions } from './options';

function checkLabel(value: string | undefined, path: Path, document: Document): void {
  if (value === undefined || isDnsLabel(value)) return;
  const example = toDnsLabel(value) ? `, such as '${toDnsLabel(value)}'` : '';
  const remedy = `use at most 63 lowercase letters, digits and inner dashes${example}`;
  throw new OpsynthError(
    document.placeOf(path),
    `'${formatPath(path)}' is '${value}', which is not a valid name`,
    remedy,
  );
}

function checkImage(value: string | undefined, path: Path, document: Document): void {
  if (value === undefined || parseImage(value)) return;
  throw new OpsynthError(
    document.placeOf(path),
    `'${formatPath(path)}' is '${value}', which is not an image`,
    'write host/path:tag, in lowercase',
  );
}

function checkRegistries(registry: ImageOptions['registry'] = {}, document: Document): void {
  const check = (text: string, path: Path): void => {
    if (parseImage(`${text.replace(/\/$/, '')}/image`)?.host) return;
    const remedy = text.includes('://')
      ? 'remove the scheme'
      : 'write host, host:port or host/path, where the host has a dot or a port, as in docker.io/library';
    throw new OpsynthError(document.placeOf(path), `'${text}' is not a registry`, remedy);
  };
  if (typeof registry === 'string') return check(registry, ['images', 'registry']);
  for (const [prefix, mirror] of Object.entries(registry)) {
    if (prefix !== '*') check(prefix, ['images', 'registry', prefix]);
    check(mirror, ['images', 'registry', prefix]);
  }
}

export function checkOptions(options: OperatorOptions, document: Document): void {
  const { watch = {}, images = {} } = options;
  const fail = (path: Path, cause: string, remedy: string): OpsynthError =>
    new OpsynthError(document.placeOf(path), cause, remedy);
  checkLabel(options.name, ['name'], document);
  checkLabel(options.namespace, ['namespace'], document);
  watch.namespaces?.forEach((namespace, index) => checkLabel(namespace, ['watch', 'namespaces', index], document));
  if (watch.namespaces?.length && options.scope === 'cluster') {
    throw fail(
      ['watch', 'namespaces'],
      "namespaces to watch are given, but the scope is 'cluster'",
      "use the scope 'namespaced', or give none",
    );
  }
  if ([watch.env, watch.arg, watch.proxy].filter(Boolean).length > 1) {
    throw fail(
      ['watch'],
      "'watch' has more than one of 'env', 'arg' and 'proxy'",
      'keep the one that the manager needs',
    );
  }
  if (watch.env !== undefined && !/^[-._a-zA-Z][-._a-zA-Z0-9]*$/.test(watch.env)) {
    throw fail(
      ['watch', 'env'],
      `'${watch.env}' is not the name of a variable`,
      'give the name alone, such as WATCH_NAMESPACE',
    );
  }
  if (watch.arg !== undefined && !/^--?[\w.-]+$/.test(watch.arg)) {
    throw fail(['watch', 'arg'], `'${watch.arg}' is not a flag`, "give the flag alone, such as '--namespace'");
  }
  checkImage(watch.proxyImage, ['watch', 'proxyImage'], document);
  checkRegistries(images.registry, document);
  for (const key of ['replace', 'containers'] as const) {
    for (const [name, image] of Object.entries(images[key] ?? {})) checkImage(image, ['images', key, name], document);
  }
  for (const [name, digest] of Object.entries(images.digests ?? {})) {
    checkImage(`${name}@${digest}`, ['images', 'digests', name], document);
  }
  checkChanges(options, document);
  const unexplained = options.accept?.findIndex(({ reason }) => reason.trim() === '') ?? -1;
  if (unexplained !== -1) {
    const path = ['accept', unexplained, 'reason'];
    throw fail(path, `'${formatPath(path)}' is empty`, 'say why the warning is acceptable');
  }
  if (options.grpcServer) checkGrpcOptions(options.grpcServer, ['grpcServer'], document);
}

export function checkGrpcOptions(server: GrpcServerOptions, path: Path, document: Document): void {
  const fail = (key: string, cause: string, remedy: string): OpsynthError =>
    new OpsynthError(document.placeOf([...path, key]), cause, remedy);
  checkImage(server.image, [...path, 'image'], document);
  for (const key of ['name', 'serviceName', 'containerName', 'namespace'] as const) {
    checkLabel(server[key], [...path, key], document);
  }
  for (const key of ['namespace', 'serviceAccountName'] as const) {
    if (server[key] !== undefined && server.placement !== 'deployment') {
      throw fail(key, `a sidecar has the manager's ${key}`, `remove '${key}', or set 'placement: deployment'`);
    }
  }
  if (server.tls && server.probe === 'grpc') {
    throw fail(
      'probe',
      "the kubelet's gRPC probe cannot speak TLS, so the pods would never be ready",
      "use 'probe: tcp'",
    );
  }
  for (const [name, port] of Object.entries(server.extraPorts ?? {})) {
    if (
      !isDnsLabel(name) ||
      name.length > 15 ||
      !/[a-z]/.test(name) ||
      !Number.isInteger(port) ||
      port < 1 ||
      port > 65535
    ) {
      throw fail(
        'extraPorts',
        `'${name}: ${port}' is not a port`,
        'give a lowercase name of at most 15 characters, and a number from 1 to 65535',
      );
    }
  }
  const badFile = Object.keys(server.config?.files ?? {}).find(
    (name) => !/^[-._a-zA-Z0-9]+$/.test(name) || /^\.(\.|$)/.test(name),
  );
  if (badFile !== undefined) {
    throw fail('config', `'${badFile}' cannot name a file in a ConfigMap`, "use letters, digits, '-', '_' and '.'");
  }
  if (server.config && !server.config.mountPath.startsWith('/')) {
    throw fail('config', "'mountPath' is not an absolute path", "start it with '/'");
  }
}

function checkChanges({ labels = {}, exclude = [], patches = [], images }: OperatorOptions, document: Document): void {
  const fail = (path: Path, cause: string, remedy: string): OpsynthError =>
    new OpsynthError(document.placeOf(path), `'${formatPath(path)}' ${cause}`, remedy);
  const checkTarget = (target: Target, path: Path): void => {
    if (!Object.values(target).some((value) => typeof value === 'string')) {
      throw fail(path, 'does not say which objects it is for', "give a 'kind', a 'name' or both; '*' matches any text");
    }
    if (!parseSelector(target.labelSelector ?? '')) {
      throw fail(
        [...path, 'labelSelector'],
        'is not a label selector',
        "write it as for 'kubectl get -l', such as 'app=agent,tier in (a,b)'",
      );
    }
  };
  for (const [key, value] of Object.entries(labels)) {
    const form = "at most 63 letters, digits, '-', '_' and '.', which start and end with a letter or digit";
    if (!isLabelKey(key)) {
      throw fail(
        ['labels', key],
        "is not a valid label's key",
        `use ${form}, after an optional prefix such as 'example.com/'`,
      );
    }
    if (!isLabelValue(value)) {
      throw fail(['labels', key], `is '${value}', which is not a valid label's value`, `use ${form}`);
    }
  }
  exclude.forEach((target, index) => checkTarget(target, ['exclude', index]));
  for (const [index, { target, patch, path }] of patches.entries()) {
    if ((patch === undefined) === (path === undefined)) {
      throw fail(
        ['patches', index],
        `has ${path === undefined ? "neither 'patch' nor" : "both 'patch' and"} 'path'`,
        'give one of them',
      );
    }
    if (target) checkTarget(target, ['patches', index, 'target']);
  }
  for (const [index, name] of (images?.pullSecrets ?? []).entries()) {
    if (isDnsSubdomain(name)) continue;
    throw fail(
      ['images', 'pullSecrets', index],
      'is not the name of a Secret',
      "give the name alone, in lowercase letters, digits, '-' and '.'",
    );
  }
}
