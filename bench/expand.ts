/** The review of a one-line change in a Flux repository, with a warm cache, beside one `helm template` for each of its releases. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import type { JsonObject } from '../lib/base/json';
import { toYamlStream } from '../lib/base/yaml/write';
import { valuesOf } from '../lib/sources/chart/values';
import type { Release } from './charts';
import { inTurns, type Cost, type Job } from './measure';
import { opsynth, program } from './programs';
import { heading, ratio, row, shown } from './table';

const COUNT = Number(process.env.OPSYNTH_BENCH_RELEASES) || 50;

function fluxObject(apiVersion: string, kind: string, name: string, spec: JsonObject): JsonObject {
  return { apiVersion, kind, metadata: { name, namespace: 'flux-system' }, spec: { interval: '1h', ...spec } };
}

/** Each release has a folder, a Kustomization and a namespace of its own. */
function writeRelease(top: string, { name, repo, chart, version, valuesFiles }: Release, more: JsonObject): void {
  const sourceRef = { kind: 'GitRepository', name: 'flux-system' };
  const own = { path: `./apps/${name}`, prune: true, sourceRef };
  const objects = [
    fluxObject('source.toolkit.fluxcd.io/v1', 'HelmRepository', name, { url: repo }),
    fluxObject('helm.toolkit.fluxcd.io/v2', 'HelmRelease', name, {
      chart: { spec: { chart, version, sourceRef: { kind: 'HelmRepository', name } } },
      releaseName: name,
      targetNamespace: name,
      values: valuesOf({ chart, valuesFiles }),
      ...more,
    }),
  ];
  for (const folder of ['cluster', `apps/${name}`]) mkdirSync(join(top, folder), { recursive: true });
  writeFileSync(join(top, `apps/${name}/release.yaml`), toYamlStream(objects));
  writeFileSync(
    join(top, `cluster/${name}.yaml`),
    toYamlStream([fluxObject('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', name, own)]),
  );
}

export function compareExpansion(scratch: string, charts: readonly Release[]): void {
  const top = join(scratch, 'flux');
  const releases = Array.from({ length: COUNT }, (_, index) => ({
    ...charts[index % charts.length]!,
    name: `app-${index}`,
  }));
  for (const release of releases) writeRelease(top, release, {});
  const user = ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.com'];
  for (const args of [['init'], ['add', '.'], ['commit', '--message=Start']]) {
    execFileSync('git', [...user, ...args], { cwd: top, stdio: 'ignore' });
  }
  // A new value each time, so that the cache never has the release that changes.
  let changes = 0;
  const [first] = releases as [Release];
  const review: Job = {
    command: [
      'sh',
      '-c',
      'cd "$0" && exec "$@"',
      top,
      ...opsynth('review', 'HEAD:cluster', 'cluster', '--fail-on=never').command,
    ],
    env: { OPSYNTH_CACHE_DIR: join(scratch, 'flux-cache') },
    before: () =>
      writeRelease(top, first, { values: { ...valuesOf(first), fullnameOverride: `changed-${changes++}` } }),
  };
  // Helm is given the archives, so it downloads nothing either.
  const lines = releases.map(({ name, chart, version, valuesFiles }) =>
    [
      `"$0" template ${name} "$1/${chart}-${version}.tgz" -n ${name} --include-crds --kube-version 1.34.0`,
      ...valuesFiles.map((file) => `-f '${file}'`),
    ].join(' '),
  );
  const helm: Job = {
    command: ['sh', '-ec', lines.join('\n'), program('helm'), join(scratch, 'repository')],
    env: { KUBECONFIG: devNull },
  };
  inTurns([review], 1, scratch);
  const [theirs, ours] = inTurns([helm, review], 3, scratch) as [Cost, Cost];
  heading('Flux repository', 'helm template, once each', 'review of one line, warm', 'Time');
  row(`${COUNT} releases`, shown(theirs), shown(ours), ratio(ours.seconds, theirs.seconds));
}
