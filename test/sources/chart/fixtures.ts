import { execFile } from 'node:child_process';
import { delimiter, dirname, join } from 'node:path';
import { scratch } from '../../support/files';
import { ROOT, runOk, tool } from '../../support/tools';

export const DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: kiln}}
  template:
    metadata: {labels: {app: kiln}}
    spec:
      containers:
      - {name: manager, image: "example.com/kiln:{{ .Chart.AppVersion }}"}
`;

export const CRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kilns.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Kiln, plural: kilns}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`;

/** A template of a ConfigMap whose one value is an expression. */
export const configMap = (expression: string, name = 'facts') =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata:\n  value: {{ ${expression} | quote }}\n`;

export function chartFiles(files = {}, { name = 'kiln', version = '1.0.0', ...metadata }: any = {}) {
  return {
    'Chart.yaml': JSON.stringify({ apiVersion: 'v2', name, version, appVersion: version, ...metadata }),
    'values.yaml': 'replicas: 1\nlabels: {a: b, c: d}\n',
    'templates/deployment.yaml': DEPLOYMENT,
    ...files,
  };
}

/** A chart that gives one ConfigMap, which holds its version. */
export const subchartFiles = (name: string, version: string) =>
  chartFiles({ 'templates/deployment.yaml': configMap('.Chart.Version', '{{ .Chart.Name }}') }, { name, version });

export const below = (folder: string, files: object) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]));

/** Packs a chart with Helm, and gives the archive's path. */
export function pack(files, into = scratch()) {
  return runOk(tool('helm4'), ['package', scratch(files), '-d', into])
    .trim()
    .split(': ')
    .at(-1);
}

export const pathWith = (helm: 'helm3' | 'helm4') =>
  [dirname(tool(helm)), dirname(tool('kustomize')), process.env.PATH].join(delimiter);

/** Puts a Helm first on this process's PATH, for the enclosing `describe`. */
export function useHelm(helm: 'helm3' | 'helm4') {
  const { PATH } = process.env;
  beforeAll(() => void (process.env.PATH = pathWith(helm)));
  afterAll(() => void (process.env.PATH = PATH));
}

/** Runs the command in a folder, with a cache and settings of its own. It does not block, so that a server here can answer. */
export function user(files = {}) {
  const cwd = scratch(files);
  const env = {
    ...process.env,
    PATH: pathWith('helm4'),
    OPSYNTH_CACHE_DIR: scratch(),
    HELM_CONFIG_HOME: scratch(),
    HELM_CACHE_HOME: scratch(),
    DOCKER_CONFIG: scratch(),
  };
  const run = (program: string, args: string[]) =>
    new Promise<{ status: number | string; stdout: string; stderr: string }>((done) =>
      execFile(program, args, { cwd, env }, (error, stdout, stderr) =>
        done({ status: error?.code ?? 0, stdout, stderr }),
      ),
    );
  return {
    cwd,
    env,
    helm: (...args: string[]) => run(tool('helm4'), args),
    opsynth: (...args: string[]) => run(process.execPath, [join(ROOT, 'bin/opsynth.js'), ...args]),
  };
}
