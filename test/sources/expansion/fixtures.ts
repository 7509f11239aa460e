import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { toYaml, toYamlStream } from '../../../lib/base/yaml/write';
import { parseManifests } from '../../../lib/kube/object/read';
import { writeFiles } from '../../support/files';
import { runOk } from '../../support/tools';
import { below, chartFiles, configMap, CRD, user } from '../chart/fixtures';

export const URL = 'https://git.example.com/acme/platform.git';

export const settings = (name: string, data = {}, namespace = undefined) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace },
  data,
});

export const source = (kind: string, name: string, spec: object) => ({
  apiVersion: 'source.toolkit.fluxcd.io/v1',
  kind,
  metadata: { name, namespace: 'flux-system' },
  spec,
});

const sourceRef = { kind: 'GitRepository', name: 'platform', namespace: 'flux-system' };
export const GIT = source('GitRepository', 'platform', { url: URL, interval: '1h', ref: { branch: 'main' } });

export const kustomization = (name: string, path: string, spec = {}) => ({
  apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
  kind: 'Kustomization',
  metadata: { name, namespace: 'flux-system' },
  spec: { interval: '1h', prune: true, sourceRef, path, ...spec },
});

export const release = (spec = {}, name = 'kiln') => ({
  apiVersion: 'helm.toolkit.fluxcd.io/v2',
  kind: 'HelmRelease',
  metadata: { name, namespace: 'flux-system' },
  spec: { interval: '1h', chart: { spec: { chart: './charts/kiln', sourceRef } }, ...spec },
});

export const application = (name: string, source: object, spec = {}) => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'Application',
  metadata: { name, namespace: 'argocd' },
  spec: {
    project: 'default',
    destination: { server: 'https://kubernetes.default.svc', namespace: 'shop' },
    source: { repoURL: URL, targetRevision: 'main', ...source },
    ...spec,
  },
});

export const deployment = (name: string) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name },
  spec: {
    selector: { matchLabels: { app: name } },
    template: {
      metadata: { labels: { app: name } },
      spec: { containers: [{ name, image: `example.com/${name}:1.0.0` }] },
    },
  },
});

export const KILN = chartFiles({
  'values.yaml': 'replicas: 1\nadmin: false\ncrds: true\nfacts: {}\n',
  'templates/facts.yaml': configMap('toJson .Values.facts'),
  'templates/crd.yaml': `{{ if .Values.crds }}\n${CRD}{{ end }}`,
  'templates/password.yaml':
    'apiVersion: v1\nkind: Secret\nmetadata: {name: login}\ndata: {password: {{ randAlphaNum 20 | b64enc }} }\n',
  'templates/admin.yaml': `{{ if .Values.admin }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kiln-admin}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: default, namespace: {{ .Release.Namespace }} }]
{{ end }}`,
  'crds/glazes.yaml': CRD.replaceAll('kilns', 'glazes').replace('Kiln', 'Glaze'),
});

/** A list stands for several documents, and null for a file that is removed. */
export function writeObjects(folder: string, files: object) {
  for (const [path, content] of Object.entries(files)) {
    if (content === null) rmSync(join(folder, path), { recursive: true });
    else if (Array.isArray(content)) writeFiles(folder, { [path]: toYamlStream(content) });
    else writeFiles(folder, { [path]: typeof content === 'string' ? content : toYaml(content) });
  }
}

/** A clone with these files and the chart KILN committed. The cluster is synced from `cluster/`. */
export function repository(files: object, remote: string | null = 'git@git.example.com:acme/platform') {
  const { cwd, opsynth } = user();
  const git = (...args: string[]) =>
    runOk('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], {
      cwd,
      env: { GIT_CONFIG_GLOBAL: '/dev/null' },
    });
  writeObjects(cwd, { ...below('charts/kiln', KILN), ...files });
  git('init', '--initial-branch=main');
  if (remote) git('remote', 'add', 'origin', remote);
  git('add', '--all');
  git('commit', '--message=Start');
  return {
    cwd,
    opsynth,
    /** Reviews a change of the committed files. */
    async review(change: object, path = 'cluster', ...flags: string[]) {
      git('reset', '--hard');
      git('clean', '-fd');
      writeObjects(cwd, change);
      const result = await opsynth('review', `main:${path}`, path, '--format=json', ...flags);
      const findings: any[] = result.stdout ? JSON.parse(result.stdout).findings : [];
      return {
        ...result,
        findings,
        said: findings.map(({ severity, rule, object }) => `${severity} ${rule} ${object}`),
      };
    },
    /** The expansion, by `Kind/name`. */
    async expanded(path = 'cluster'): Promise<Record<string, any>> {
      const { status, stdout, stderr } = await opsynth('render', path, '--expand');
      if (status !== 0) throw new Error(stderr);
      return Object.fromEntries(parseManifests(stdout, path).map((one) => [`${one.kind}/${one.metadata.name}`, one]));
    },
  };
}
