/** Ten charts in several environments, beside a script that runs Helm and kustomize for each pair. */
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { toYaml } from '../lib/base/write-yaml';
import { writeCrds } from './inputs';
import { inTurns, type Cost, type Job } from './measure';
import { opsynth, program } from './programs';
import { heading, ratio, row, shown } from './table';

interface Chart {
  readonly name: string;
  readonly folder: string;
  readonly valuesFiles: readonly string[];
}

interface Environment {
  readonly name: string;
  readonly kubeVersion: string;
}

/** The folder that OPSYNTH_CHARTS names has a folder for each chart, and may have NAME.yaml with values for it. */
function chartsOf(scratch: string): Chart[] {
  const root = resolve(process.env.OPSYNTH_CHARTS ?? generatedCharts(scratch));
  return readdirSync(root)
    .filter((name) => existsSync(join(root, name, 'Chart.yaml')))
    .map((name) => ({ name, folder: join(root, name), valuesFiles: [join(root, `${name}.yaml`)].filter(existsSync) }));
}

function generatedCharts(scratch: string): string {
  for (let index = 0; index < 10; index++) {
    const name = `chart-${index}`;
    const folder = join(scratch, 'charts', name);
    mkdirSync(join(folder, 'crds'), { recursive: true });
    mkdirSync(join(folder, 'templates'));
    writeFileSync(join(folder, 'Chart.yaml'), toYaml({ apiVersion: 'v2', name, version: '1.0.0' }));
    writeCrds(join(folder, 'crds'), 4, 'large', name);
    renameSync(join(folder, 'crds/widget.yaml'), join(folder, 'templates/widget.yaml'));
  }
  return join(scratch, 'charts');
}

/** Each environment has a label of its own. Where they differ in their Kubernetes version too, each needs its own runs of Helm. */
function environmentsOf(count: number, differ: boolean): Environment[] {
  return Array.from({ length: count }, (_, index) => ({
    name: `env-${index}`,
    kubeVersion: `1.33.${differ ? index : 0}`,
  }));
}

function script(folder: string, charts: readonly Chart[], environments: readonly Environment[]): Job {
  const quoted = (...words: string[]): string => words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
  const lines = environments.flatMap(({ name: environment, kubeVersion }) =>
    charts.flatMap(({ name, folder: chart, valuesFiles }) => {
      const overlay = join(folder, 'script', environment, name);
      mkdirSync(overlay, { recursive: true });
      writeFileSync(
        join(overlay, 'kustomization.yaml'),
        toYaml({ resources: ['chart.yaml'], labels: [{ pairs: { environment }, includeTemplates: true }] }),
      );
      const flags = ['--include-crds', '--skip-tests', `--namespace=${name}`, `--kube-version=${kubeVersion}`];
      const values = valuesFiles.map((file) => `--values=${file}`);
      return [
        `${quoted(program('helm'), 'template', name, chart, ...flags, ...values)} > ${quoted(join(overlay, 'chart.yaml'))}`,
        `${quoted(program('kustomize'), 'build', overlay)} > ${quoted(join(overlay, 'install.yaml'))}`,
      ];
    }),
  );
  writeFileSync(join(folder, 'script.sh'), lines.join('\n'));
  return { command: ['sh', '-e', join(folder, 'script.sh')] };
}

/** A build from nothing, and then a check with the cache that the build has filled. */
function builds(folder: string, charts: readonly Chart[], environments: readonly Environment[]): [Job, Job] {
  const [file, cache] = [join(folder, 'opsynth.yaml'), join(folder, 'cache')];
  const operators = charts.map(({ name, folder: chart, valuesFiles }) => [
    name,
    { source: { chart, releaseName: name, valuesFiles }, namespace: name },
  ]);
  const settings = environments.map(({ name: environment, kubeVersion }) => [
    environment,
    {
      defaults: { labels: { environment } },
      operators: Object.fromEntries(charts.map(({ name }) => [name, { source: { kubeVersion } }])),
    },
  ]);
  const gitops = { flux: { sourceRef: { name: 'platform' }, path: 'dist' } };
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    file,
    toYaml({ operators: Object.fromEntries(operators), environments: Object.fromEntries(settings), gitops }),
  );
  const env = { OPSYNTH_CACHE_DIR: cache, NODE_OPTIONS: '--max-old-space-size=1024' };
  const before = (): void => {
    for (const path of [cache, join(folder, 'dist'), join(folder, 'opsynth.lock')]) {
      rmSync(path, { recursive: true, force: true });
    }
  };
  return [
    { ...opsynth('build', '-c', file), env, before },
    { ...opsynth('build', '-c', file, '--check'), env },
  ];
}

export function comparePlatform(scratch: string): void {
  const charts = chartsOf(scratch);
  const cases = [
    ['the same values', false],
    ['values of their own', true],
  ] as const;
  heading(`${charts.length} charts in 3 environments`, 'The script', 'build', 'Time', 'build --check', 'Time');
  const smaller = cases.map(([name, differ]) => {
    const [folder, environments] = [join(scratch, `platform-${differ}`), environmentsOf(3, differ)];
    const jobs = [...builds(folder, charts, environments), script(folder, charts, environments)];
    const [cold, warm, theirs] = inTurns(jobs, 3, scratch) as [Cost, Cost, Cost];
    const beside = (ours: Cost): string[] => [shown(ours), ratio(ours.seconds, theirs.seconds)];
    row(`With ${name}`, shown(theirs), ...beside(cold), ...beside(warm));
    return cold;
  });
  heading('build', '3 environments', '30 environments', 'Time', 'Memory');
  cases.forEach(([name, differ], index) => {
    const [job] = builds(join(scratch, 'platform-large'), charts, environmentsOf(30, differ));
    const [small, large] = [smaller[index]!, inTurns([job], 1, scratch)[0]!];
    const ratios = [ratio(large.seconds, small.seconds), ratio(large.mebibytes, small.mebibytes)];
    row(`With ${name}`, shown(small), shown(large), ...ratios);
  });
}
