/** The charts of the benchmark, in a chart repository on loopback. */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { toYaml } from '../lib/base/yaml/write';
import { chartOfFolder } from '../lib/sources/chart/chart';
import { writeCrds } from './inputs';
import { program } from './programs';

export interface Release {
  readonly name: string;
  readonly repo: string;
  readonly chart: string;
  readonly version: string;
  readonly valuesFiles: readonly string[];
}

/** The folder that OPSYNTH_CHARTS names has a folder for each chart, and may have NAME.yaml with values for it. */
export async function withCharts(scratch: string, use: (releases: readonly Release[]) => void): Promise<void> {
  const [root, served] = [resolve(process.env.OPSYNTH_CHARTS ?? generateCharts(scratch)), join(scratch, 'repository')];
  const names = readdirSync(root).filter((name) => existsSync(join(root, name, 'Chart.yaml')));
  execFileSync(program('helm'), ['package', '--destination', served, ...names.map((name) => join(root, name))]);
  execFileSync(program('helm'), ['repo', 'index', served]);
  // This process waits for each job, so it could not answer one.
  const server = spawn(process.execPath, [join(__dirname, 'chart-server.js'), served]);
  try {
    const repo = `http://127.0.0.1:${parseInt(String(await once(server.stdout, 'data')))}`;
    use(
      names.map((name) => {
        const { name: chart, version } = chartOfFolder(join(root, name), 1 << 30);
        return { name, repo, chart, version, valuesFiles: [join(root, `${name}.yaml`)].filter(existsSync) };
      }),
    );
  } finally {
    server.kill();
  }
}

function generateCharts(scratch: string): string {
  const root = mkdtempSync(join(scratch, 'charts-'));
  for (let index = 0; index < 10; index++) {
    const name = `chart-${index}`;
    const folder = join(root, name);
    mkdirSync(join(folder, 'crds'), { recursive: true });
    mkdirSync(join(folder, 'templates'));
    writeFileSync(join(folder, 'Chart.yaml'), toYaml({ apiVersion: 'v2', name, version: '1.0.0' }));
    writeCrds(join(folder, 'crds'), 2, 'large', name);
    renameSync(join(folder, 'crds/widget.yaml'), join(folder, 'templates/widget.yaml'));
  }
  return root;
}
