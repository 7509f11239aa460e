import { execFile } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { toYamlStream } from '../../lib/base/yaml/write';
import { formatOutputIndex, OUTPUT_INDEX } from '../../lib/folder/output-index';
import type { KubernetesVersion } from '../support/cluster';
import { scratch } from '../support/files';
import { describeWith, ROOT, tool } from '../support/tools';

export const COMMAND = join(ROOT, 'bin/opsynth.js');

export function describeVerify(version: KubernetesVersion = '1.34') {
  return describeWith('etcd', `kube-apiserver-${version}`);
}

/** A folder with the two programs, and no kubectl or kube-controller-manager. */
export function assets(version: KubernetesVersion = '1.34') {
  const folder = scratch();
  symlinkSync(tool('etcd'), join(folder, 'etcd'));
  symlinkSync(tool(`kube-apiserver-${version}`), join(folder, 'kube-apiserver'));
  return folder;
}

/** The files of an output folder with exactly these objects. A source would have some of its faults mended. */
export function outputFiles(folder: string, objects: readonly any[], more: Record<string, readonly any[]> = {}) {
  const files = Object.entries({ 'operator.k8s.yaml': objects, ...more });
  return Object.fromEntries([
    [`${folder}/${OUTPUT_INDEX}`, formatOutputIndex(files.map(([name]) => name))],
    ...files.map(([name, some]) => [`${folder}/${name}`, toYamlStream(some)]),
  ]);
}

/** Runs `opsynth verify --format json`, and leaves this process free to serve a listener meanwhile. */
export async function verified(
  args: readonly string[],
  options: { cwd?: string; version?: KubernetesVersion; env?: object } = {},
) {
  const env = { ...process.env, KUBEBUILDER_ASSETS: assets(options.version), ...options.env };
  const { status, stdout, stderr } = await new Promise<any>((done) =>
    execFile(
      process.execPath,
      [COMMAND, 'verify', '--format=json', ...args],
      { cwd: options.cwd, env, maxBuffer: 1 << 28 },
      (error, stdout, stderr) => done({ status: error?.code ?? 0, stdout, stderr }),
    ),
  );
  if (status !== 0 && status !== 1) throw new Error(`verify exited with ${status}:\n${stderr}`);
  const report = JSON.parse(stdout);
  const of = (rule: string) => report.findings.filter((finding) => finding.rule === rule);
  return {
    status,
    stdout,
    stderr,
    ...report,
    of,
    /** Each object's name with the messages of its findings of one rule. */
    said: (rule: string) =>
      of(rule).reduce((all, { object, message }) => {
        const name = object.split('/').at(-1);
        return { ...all, [name]: [all[name], message].filter(Boolean).join('\n') };
      }, {}),
  };
}
