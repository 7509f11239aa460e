/** Finds the real programs that judge our output: on PATH, else in .tools/, where micromamba installs them. */
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';

export const ROOT = resolve(__dirname, '../..');

/** Whether this is `npm run test:unit`, which has no programs and no corpus. */
export const UNIT_TIER = process.env.OPSYNTH_TEST_TIER === 'unit';

/** How often a property is tried: a tenth as often in the unit tier, or OPSYNTH_FUZZ times as often. */
export const runsOf = (runs: number) => Math.ceil(runs * Number(process.env.OPSYNTH_FUZZ ?? (UNIT_TIER ? 0.1 : 1)));

export const KUBERNETES_SERVER = ['kubernetes-server=1.34.3', 'etcd=3.4.16'];

/** One folder under .tools/ for each line, since two versions of a package cannot share one. */
const PACKAGES = {
  main: [
    ...KUBERNETES_SERVER,
    'kubernetes-client=1.34.3',
    'kustomize=5.8.1',
    'kubernetes-helm=4.2.0',
    'crane=0.21.6',
    'actionlint=1.7.12',
  ],
  secrets: ['go-sops=3.13.1', 'age=1.3.1'],
  older: ['kubernetes-server=1.29.4', 'kubernetes-helm=3.19'],
};

const TOOLS = {
  kubectl: {
    program: 'kubectl',
    folder: 'main',
    ask: ['version', '--client'],
    version: /Client Version: v1\.(3[3-9]|[4-9]\d)\.\d+\s/,
  },
  etcd: { program: 'etcd', folder: 'main', ask: ['--version'], version: /Version: 3\./ },
  'kube-apiserver-1.34': { program: 'kube-apiserver', folder: 'main', ask: ['--version'], version: /v1\.34\./ },
  'kube-controller-manager-1.34': {
    program: 'kube-controller-manager',
    folder: 'main',
    ask: ['--version'],
    version: /v1\.34\./,
  },
  'kube-apiserver-1.29': { program: 'kube-apiserver', folder: 'older', ask: ['--version'], version: /v1\.29\./ },
  'kube-controller-manager-1.29': {
    program: 'kube-controller-manager',
    folder: 'older',
    ask: ['--version'],
    version: /v1\.29\./,
  },
  kustomize: { program: 'kustomize', folder: 'main', ask: ['version'], version: /v?5\./ },
  helm4: { program: 'helm', folder: 'main', ask: ['version', '--short'], version: /^v4\./ },
  helm3: { program: 'helm', folder: 'older', ask: ['version', '--short'], version: /^v3\.(1[7-9]|[2-9]\d)/ },
  crane: { program: 'crane', folder: 'main', ask: ['version'], version: /./ },
  sops: { program: 'sops', folder: 'secrets', ask: ['--version', '--disable-version-check'], version: /sops 3\./ },
  'age-keygen': { program: 'age-keygen', folder: 'secrets', ask: ['--version'], version: /./ },
  actionlint: { program: 'actionlint', folder: 'main', ask: ['-version'], version: /./ },
};

export type Tool = keyof typeof TOOLS;

/** The first program of that name on PATH. */
export function onPath(program: string, accept = (_path: string) => true) {
  if (UNIT_TIER) return undefined;
  return (process.env.PATH ?? '')
    .split(delimiter)
    .filter(Boolean)
    .map((folder) => join(folder, program))
    .find((path) => existsSync(path) && accept(path));
}

function find(name: Tool) {
  const { program, folder, ask, version } = TOOLS[name];
  const installed = join(ROOT, '.tools', folder, 'bin', program);
  const fits = (path) => version.test(spawnSync(path, ask, { encoding: 'utf8', timeout: 20_000 }).stdout ?? '');
  return onPath(program, fits) ?? (existsSync(installed) ? installed : undefined);
}

export function installFromConda(folder: string, packages: readonly string[]) {
  console.error(`\nInstalling ${packages.join(' ')} into .tools/${folder}`);
  const flags = ['--quiet', '--yes', '--override-channels', '--channel=conda-forge'];
  const prefix = `--prefix=${join(ROOT, '.tools', folder)}`;
  return spawnSync('micromamba', ['create', ...flags, prefix, ...packages], { stdio: ['ignore', 2, 2] }).status === 0;
}

/** Finds or installs every program, tells the tests where they are, and returns the names of those still missing. */
export function prepareTools() {
  const paths = {};
  const tried = new Set();
  for (const name of Object.keys(TOOLS) as Tool[]) {
    const { folder } = TOOLS[name];
    paths[name] = find(name);
    if (paths[name] || tried.has(folder) || !onPath('micromamba')) continue;
    tried.add(folder);
    installFromConda(folder, PACKAGES[folder]);
    paths[name] = find(name);
  }
  process.env.OPSYNTH_TEST_TOOLS = JSON.stringify(paths);
  return Object.keys(TOOLS).filter((name) => !paths[name]);
}

/** The path of a program. Undefined only in tests that `describeWith` skips. */
export function tool(name: Tool): string {
  return JSON.parse(process.env.OPSYNTH_TEST_TOOLS ?? '{}')[name];
}

/** `describe`, skipped when one of the programs is missing. */
export function describeWith(...names: Tool[]) {
  return names.every(tool) ? describe : describe.skip;
}

/** Whether this machine lets a user make a network namespace. */
export function canMakeNetwork() {
  const script = 'PATH=$PATH:/usr/sbin:/sbin; ip link set lo up';
  return spawnSync('unshare', ['--map-root-user', '--net', 'sh', '-c', script]).status === 0;
}

/** Runs a program to its end. It sees no kubeconfig unless `env` names one. */
export function run(
  program: string,
  args: readonly string[],
  options: { input?: string | Buffer; cwd?: string; env?: object; timeout?: number } = {},
) {
  const env = { ...process.env, KUBECONFIG: '/dev/null', ...options.env };
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    timeout: 280_000,
    ...options,
    env,
    encoding: 'utf8',
    maxBuffer: 1 << 30,
  });
  if (error && (error as NodeJS.ErrnoException).code !== 'EPIPE') throw error;
  return { status, stdout, stderr };
}

/** Runs a program that must succeed, and returns its output. */
export function runOk(program: string, args: readonly string[], options: Parameters<typeof run>[2] = {}) {
  const { status, stdout, stderr } = run(program, args, options);
  if (status !== 0) {
    throw new Error(
      `${program} ${args.join(' ')} exited with ${status}:\n${stderr.slice(0, 4000)}${stdout.slice(-2000)}`,
    );
  }
  return stdout;
}

/** Runs the compiled command, with the pinned kustomize on its PATH. */
export function opsynth(args: readonly string[], options: Parameters<typeof run>[2] = {}) {
  const PATH = [tool('kustomize') && join(tool('kustomize'), '..'), process.env.PATH].filter(Boolean).join(delimiter);
  return run(process.execPath, [join(ROOT, 'bin/opsynth.js'), ...args], { ...options, env: { PATH, ...options.env } });
}
