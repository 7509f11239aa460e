/** Ten charts from a chart repository in several environments, beside `helmfile template`. */
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { toYaml } from '../lib/base/yaml/write';
import type { Release } from './charts';
import { inTurns, type Cost, type Job } from './measure';
import { opsynth, program } from './programs';
import { heading, ratio, row, shown } from './table';

interface Environment {
  readonly name: string;
  readonly kubeVersion: string;
}

/** Each has a Kubernetes version of its own, so that no run of Helm serves two. */
function environmentsOf(count: number): Environment[] {
  return Array.from({ length: count }, (_, index) => ({ name: `env-${index}`, kubeVersion: `1.33.${index}` }));
}

function remove(...paths: string[]): void {
  for (const path of paths) rmSync(path, { recursive: true, force: true });
}

/** One run of helmfile for each environment. The first finds its own cache and Helm's empty. */
function helmfile(folder: string, releases: readonly Release[], environments: readonly Environment[]): Job {
  const [file, home] = [join(folder, 'helmfile.yaml'), join(folder, 'helm-home')];
  const settings = { environments: Object.fromEntries(environments.map(({ name }) => [name, {}])) };
  const state = {
    repositories: [{ name: 'bench', url: releases[0]!.repo }],
    releases: releases.map(({ name, chart, version, valuesFiles }) => ({
      name,
      namespace: name,
      chart: `bench/${chart}`,
      version,
      values: valuesFiles,
    })),
  };
  mkdirSync(folder, { recursive: true });
  writeFileSync(file, `${toYaml(settings)}---\n${toYaml(state)}`);
  const lines = environments.map(
    ({ name, kubeVersion }) =>
      `"$0" -f "$1" -e ${name} template --include-crds --skip-tests --kube-version ${kubeVersion}`,
  );
  const homes = ['HELMFILE_CACHE_HOME', 'HELM_CACHE_HOME', 'HELM_CONFIG_HOME', 'HELM_DATA_HOME'];
  return {
    command: ['sh', '-ec', lines.join('\n'), program('helmfile'), file],
    env: {
      ...Object.fromEntries(homes.map((name) => [name, join(home, name)])),
      HELMFILE_UPGRADE_NOTICE_DISABLED: '1',
      KUBECONFIG: devNull,
    },
    before: () => remove(home),
  };
}

/** Gives the jobs that build the project from nothing, and check it with the cache that the build has filled. */
function project(
  folder: string,
  releases: readonly Release[],
  environments: readonly Environment[],
  revision = 'first',
): { build: Job; check: Job; dist: string } {
  const [file, cache, dist] = [join(folder, 'opsynth.yaml'), join(folder, 'cache'), join(folder, 'dist')];
  const operators = releases.map(({ name, ...source }) => [
    name,
    { source: { ...source, releaseName: name }, namespace: name },
  ]);
  const settings = environments.map(({ name: environment, kubeVersion }) => [
    environment,
    {
      defaults: { labels: { environment, revision } },
      operators: Object.fromEntries(releases.map(({ name }) => [name, { source: { kubeVersion } }])),
    },
  ]);
  const gitops = { flux: { sourceRef: { name: 'platform' }, path: 'dist' } };
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    file,
    toYaml({ operators: Object.fromEntries(operators), environments: Object.fromEntries(settings), gitops }),
  );
  const env = { OPSYNTH_CACHE_DIR: cache };
  return {
    build: { ...opsynth('build', '-c', file), env, before: () => remove(cache, dist, join(folder, 'opsynth.lock')) },
    check: { ...opsynth('build', '-c', file, '--check'), env },
    dist,
  };
}

export function compareHelmfile(scratch: string, releases: readonly Release[]): void {
  const [folder, environments] = [join(scratch, 'platform'), environmentsOf(3)];
  const { build, check } = project(folder, releases, environments);
  const jobs = [helmfile(folder, releases, environments), build, check];
  heading('Job', 'helmfile template', 'build', 'Time', 'build --check', 'Time');
  const [theirs, cold, warm] = inTurns(jobs, 3, scratch) as [Cost, Cost, Cost];
  const beside = (ours: Cost): string[] => [shown(ours), ratio(ours.seconds, theirs.seconds)];
  row(`${releases.length} charts in 3 environments`, shown(theirs), ...beside(cold), ...beside(warm));
}

/** The review is of a change to a label of every object. */
export function measureMemory(scratch: string, releases: readonly Release[]): void {
  const [folder, environments] = [join(scratch, 'platform-large'), environmentsOf(30)];
  const { build, dist } = project(folder, releases, environments);
  heading(`${releases.length} charts in 30 environments`, 'Cost');
  const measure = (name: string, job: Job): void => row(name, shown(inTurns([job], 1, scratch)[0]!));
  measure('build', build);
  const [{ command, env }, next] = [project(folder, releases, environments, 'second').build, join(folder, 'next')];
  measure('build of a change, with the cache', { command: [...command, '-o', next], env });
  measure('review of that change', opsynth('review', dist, next, '--fail-on', 'never'));
}
