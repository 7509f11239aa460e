/**
 * Runs the containers of a workload as local processes, with the arguments, variables, files and token that its YAML gives
 * them. ConfigMaps, Secrets and the account are read from the cluster, so apply them first.
 */
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Cluster } from './cluster';
import { scratch, writeFiles } from './files';
import { ACCOUNT_FOLDER, expand, PodSpecReader } from './pod-spec';
import { freePorts, startProcess, waitFor, type Server } from './processes';
import { run } from './tools';

export interface PodOptions {
  /**
   * What stands for each container's image, by container name: the program, and any first arguments. It replaces the first
   * word of `command`, or else is the entrypoint. A container whose command is `node` needs no entry; others are not started.
   */
  programs?: Record<string, string | readonly string[]>;
  /**
   * Gives the pod a network of its own, with loopback alone, and each container a root of its own, so that ports and paths are
   * the YAML's. See `canSandbox`. Without it, mount paths are rewritten in arguments and variables.
   */
  sandbox?: boolean;
  /** In a sandbox, what the pod can reach beside the API server: the loopback port here for each `host:port` that it dials. */
  services?: Record<string, number>;
  /** The pod's ports that `pod.port` gives. Without a sandbox, these numbers are rewritten in arguments, variables and files. */
  expose?: readonly number[];
  /** In a sandbox, files of an image, by container name: the file here for each path there. */
  imageFiles?: Record<string, Record<string, string>>;
  /** Variables that an image would set, by container name. */
  env?: Record<string, Record<string, string>>;
  /** Arguments that an image would give where the YAML gives none, by container name. */
  defaultArgs?: Record<string, readonly string[]>;
}

/** Whether this machine lets a user make mount and network namespaces. */
export function canSandbox() {
  return (
    spawnSync('unshare', [
      '--map-root-user',
      '--net',
      '--mount',
      'sh',
      '-c',
      `${PATH_LINE} ip link set lo up && nsenter --version`,
    ]).status === 0
  );
}

/** Starts init containers in order, each sidecar until its startup probe passes, and then the containers. Call `stop`. */
export async function startPod(cluster: Cluster, workload: any, options: PodOptions = {}) {
  const pod = new LocalPod(cluster, workload, options);
  try {
    await pod.start();
  } catch (error) {
    const logs = pod.logs();
    await pod.stop();
    throw new Error(`${error.message}\n${logs}`, { cause: error });
  }
  return pod;
}

const PATH_LINE = 'PATH=$PATH:/usr/sbin:/sbin;';
const RELAY = join(__dirname, 'pod-relay.js');
const SYSTEM_FOLDERS = ['/bin', '/dev', '/lib', '/lib64', '/proc', '/usr'];

function quoted(...words: string[]) {
  return words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
}

export class LocalPod {
  readonly spec: PodSpecReader;
  private readonly folder = scratch();
  private readonly containers = new Map<string, Server>();
  private readonly relays: Server[] = [];
  private readonly ports = new Map<number, number>();
  private hosts = '127.0.0.1 localhost\n';

  constructor(
    private readonly cluster: Cluster,
    workload: any,
    private readonly options: PodOptions,
  ) {
    const template = workload.kind === 'Pod' ? workload : workload.spec.template;
    const metadata = {
      name: `${workload.metadata.name}-0`,
      ...template.metadata,
      namespace: workload.metadata.namespace,
    };
    this.spec = new PodSpecReader(cluster, { metadata, spec: template.spec });
  }

  /** A container's process: `pid`, `running()`, `exited`, `log()`, `stop(signal)`. */
  container(name: string) {
    return this.containers.get(name);
  }

  /** The loopback port here that leads to one in `expose`. */
  port(inside: number) {
    return this.ports.get(inside);
  }

  /** The folder that holds a volume's files. */
  volume(name: string) {
    return join(this.folder, 'volumes', name);
  }

  /** The end of every container's log, for a failure's message. */
  logs(characters = 3000) {
    return [...this.containers].map(([name, server]) => `--- ${name}\n${server.log().slice(-characters)}`).join('\n');
  }

  /** Replaces a file of the account in one step, as the kubelet does. */
  replaceAccountFile(name: 'token' | 'ca.crt', content: string) {
    writeFiles(this.folder, { next: content });
    renameSync(join(this.folder, 'next'), join(this.volume('.account'), name));
  }

  async stop() {
    await Promise.all([...this.containers.values(), ...this.relays].map((server) => server.stop()));
  }

  async start() {
    const { initContainers = [], containers, volumes = [] } = this.spec.pod.spec;
    const { expose = [], sandbox, programs = {} } = this.options;
    (await freePorts(expose.length)).forEach((port, index) => this.ports.set(expose[index], port));
    if (sandbox) await this.startNetwork();
    const account = await this.spec.accountFiles();
    if (account) writeFiles(this.volume('.account'), account);
    const runs = ({ name, command }) => name in programs || command?.[0] === 'node';
    const mounted = [...initContainers, ...containers]
      .filter(runs)
      .flatMap(({ volumeMounts = [] }) => volumeMounts.map(({ name }) => name));
    for (const name of new Set<string>(mounted)) {
      mkdirSync(this.volume(name), { recursive: true });
      const files = await this.spec.files(volumes.find((volume) => volume.name === name) ?? { emptyDir: {} });
      for (const [path, text] of Object.entries(files)) writeFiles(this.volume(name), { [path]: this.withPorts(text) });
    }
    for (const container of [...initContainers, ...containers].filter(runs)) {
      const server = await this.startContainer(container.name);
      if (!initContainers.includes(container)) continue;
      if (container.restartPolicy !== 'Always') {
        if ((await server.exited) !== 0) throw new Error(`the init container ${container.name} failed`);
      } else if (container.startupProbe?.exec) {
        await waitFor(
          `${container.name} to start`,
          async () =>
            !server.running() || (await this.exec(container.name, container.startupProbe.exec.command)).status === 0,
        );
        if (!server.running()) throw new Error(`the sidecar ${container.name} has ended`);
      }
    }
  }

  /** Starts a container, or starts it again. */
  async startContainer(name: string) {
    await this.containers.get(name)?.stop();
    const { command = [], args = command.length > 0 ? [] : (this.options.defaultArgs?.[name] ?? []) } =
      this.specOf(name);
    const [program, ...words] = await this.commandFor(
      name,
      [this.options.programs?.[name] ?? 'node', command.slice(1), args].flat(),
    );
    this.containers.set(name, startProcess(program, words));
    return this.containers.get(name);
  }

  /** Runs a command to its end, with a container's variables and mounts. Its first word is `node` or a path on this machine. */
  async exec(name: string, command: readonly string[]) {
    const [program, ...words] = await this.commandFor(name, command);
    return run(program, words);
  }

  private specOf(name: string) {
    const { initContainers = [], containers } = this.spec.pod.spec;
    return [...initContainers, ...containers].find((container) => container.name === name);
  }

  /** Two relays, one on each side, meet at sockets in the pod's folder. The inner one holds the network. */
  private async startNetwork() {
    const loopback = (port: number, host = '127.0.0.1') => ({ host, port });
    const [inner, outer] = [[], []];
    for (const { ip, hostnames } of this.spec.pod.spec.hostAliases ?? []) {
      this.hosts += `${ip} ${hostnames.join(' ')}\n`;
    }
    const services = Object.entries({
      [`127.0.0.1:${this.cluster.port}`]: this.cluster.port,
      ...this.options.services,
    });
    for (const [index, [address, port]] of services.entries()) {
      const [name, inside] = address.split(':');
      const host = ['127.0.0.1', 'localhost'].includes(name) ? '127.0.0.1' : `127.0.1.${index}`;
      if (host !== '127.0.0.1') this.hosts += `${host} ${name}\n`;
      inner.push([loopback(Number(inside), host), { path: `out-${index}` }]);
      outer.push([{ path: `out-${index}` }, loopback(port)]);
    }
    for (const [inside, port] of this.ports) {
      inner.push([{ path: `in-${inside}` }, loopback(inside)]);
      outer.push([loopback(port), { path: `in-${inside}` }]);
    }
    const script = `${PATH_LINE} ip link set lo up && exec ${quoted(process.execPath, RELAY, JSON.stringify(inner))}`;
    this.relays.push(
      startProcess('unshare', ['--map-root-user', '--net', 'sh', '-c', script], { cwd: this.folder }),
      startProcess(process.execPath, [RELAY, JSON.stringify(outer)], { cwd: this.folder }),
    );
    await waitFor("the pod's network", () => this.relays.every((relay) => relay.log().includes('ready')));
  }

  private withPorts(text: string) {
    return this.options.sandbox
      ? text
      : text.replace(/\b\d+\b/g, (number) => String(this.ports.get(Number(number)) ?? number));
  }

  private async commandFor(name: string, [first, ...rest]: readonly string[]): Promise<string[]> {
    const container = this.specOf(name);
    const program = first === 'node' ? process.execPath : first;
    const mounts = (container.volumeMounts ?? []).map((mount) => ({
      ...mount,
      source: join(this.volume(mount.name), mount.subPath ?? ''),
    }));
    if (existsSync(this.volume('.account')) && !mounts.some(({ mountPath }) => mountPath === ACCOUNT_FOLDER)) {
      mounts.push({ mountPath: ACCOUNT_FOLDER, source: this.volume('.account'), readOnly: true });
    }
    mounts.sort((a, b) => a.mountPath.length - b.mountPath.length);
    const api = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: String(this.cluster.port) };
    const env = await this.spec.env(container, {
      PATH: '/usr/bin:/bin',
      HOME: '/',
      HOSTNAME: this.spec.pod.metadata.name,
      ...api,
      ...this.options.env?.[name],
    });
    const local = (text: string) => {
      const mount = this.options.sandbox ? undefined : mounts.findLast(({ mountPath }) => text.includes(mountPath));
      return mount ? text.replace(mount.mountPath, mount.source) : this.withPorts(text);
    };
    const variables = Object.entries(env).map(([key, value]) => `${key}=${local(value)}`);
    const line = [
      '/usr/bin/env',
      '-i',
      '-C',
      container.workingDir ? local(container.workingDir) : '/',
      ...variables,
      program,
      ...rest.map((word) => local(expand(word, env))),
    ];
    return this.options.sandbox ? this.sandboxed(container, mounts, program, line) : line;
  }

  /** The root holds this machine's system folders, the program with its libraries, and the mounts. The mounts are seen by this process alone. */
  private sandboxed(container: any, mounts: any[], program: string, line: string[]) {
    const root = scratch({ 'etc/hosts': this.hosts, 'etc/nsswitch.conf': 'hosts: files\n', 'tmp/.keep': '' });
    const system = SYSTEM_FOLDERS.filter(existsSync).map((path) => ({
      source: path,
      mountPath: path,
      readOnly: !['/dev', '/proc'].includes(path),
    }));
    const installed = program.startsWith('/usr/') ? [] : [program, join(program, '../../lib')].filter(existsSync);
    const files = {
      ...Object.fromEntries(installed.map((path) => [path, path])),
      ...this.options.imageFiles?.[container.name],
    };
    const image = Object.entries(files).map(([mountPath, source]) => ({ source, mountPath, readOnly: true }));
    for (const { source } of mounts) if (!existsSync(source)) mkdirSync(source, { recursive: true });
    const steps = [...system, ...mounts, ...image].flatMap(({ source, mountPath, readOnly }) => {
      const target = join(root, mountPath);
      const make = statSync(source).isDirectory()
        ? quoted('mkdir', '-p', target)
        : `${quoted('mkdir', '-p', dirname(target))}; [ -e ${quoted(target)} ] || ${quoted('touch', target)}`;
      return [
        make,
        quoted('mount', '--rbind', source, target),
        ...(readOnly ? [quoted('mount', '-o', 'remount,bind,ro', target)] : []),
      ];
    });
    if (container.securityContext?.readOnlyRootFilesystem) {
      steps.push(quoted('mount', '--rbind', root, root), quoted('mount', '-o', 'remount,bind,ro', root));
    }
    const script = [PATH_LINE, ...steps, `exec ${quoted('chroot', root, ...line)}`].join('\n');
    return [
      'nsenter',
      `--target=${this.relays[0].pid}`,
      '--user',
      '--net',
      '--preserve-credentials',
      'unshare',
      '--mount',
      '--propagation=private',
      'sh',
      '-ec',
      script,
    ];
  }
}
