/** Runs the step of action.yml as a runner would. */
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseDocuments } from '../../lib/kube/object/read';
import { GIT_ENV } from '../review/repository';
import { scratch } from '../support/files';
import { ROOT, run } from '../support/tools';

const [{ value }] = parseDocuments(readFileSync(join(ROOT, 'action.yml'), 'utf8'), 'action.yml');
const action = value as {
  inputs: Record<string, { default?: string }>;
  runs: { steps: { run: string; env: Record<string, string>; 'working-directory': string }[] };
};
export const TOKEN = 'token-for-this-test';

/** `more` has the variables that name the stand-in for GitHub. */
export async function runStep(folder: string, event: object, given: Record<string, string>, more: object) {
  const files = scratch({
    event: JSON.stringify(event),
    summary: '',
    output: '',
    'bin/opsynth': `#!/bin/sh\nexec '${process.execPath}' '${ROOT}/bin/opsynth.js' "$@"\n`,
  });
  run('chmod', ['+x', join(files, 'bin/opsynth')]);
  const inputs = {
    ...Object.fromEntries(Object.entries(action.inputs).map(([name, input]) => [name, input.default])),
    token: TOKEN,
    ...given,
  };
  const expand = (text: string) => text.replace(/\$\{\{ inputs\.([\w-]+) \}\}/g, (_, name) => inputs[name]);
  const [step] = action.runs.steps;
  const env = {
    ...GIT_ENV,
    ...Object.fromEntries(Object.entries(step.env).map(([name, value]) => [name, expand(value)])),
    PATH: `${files}/bin:${process.env.PATH}`,
    GITHUB_ACTION_PATH: ROOT,
    GITHUB_WORKSPACE: folder,
    GITHUB_REPOSITORY: 'acme/ops',
    GITHUB_RUN_ID: '5',
    GITHUB_SERVER_URL: 'https://github.example',
    GITHUB_EVENT_PATH: join(files, 'event'),
    GITHUB_STEP_SUMMARY: join(files, 'summary'),
    GITHUB_OUTPUT: join(files, 'output'),
    ...more,
  };
  const result = await new Promise<{ status: number | string; stdout: string; stderr: string }>((done) =>
    execFile(
      'bash',
      ['-e', '-c', step.run],
      { cwd: join(folder, expand(step['working-directory'])), env, maxBuffer: 1 << 28 },
      (error, stdout, stderr) => done({ status: error?.code ?? 0, stdout, stderr }),
    ),
  );
  return {
    ...result,
    summary: readFileSync(env.GITHUB_STEP_SUMMARY, 'utf8'),
    output: readFileSync(env.GITHUB_OUTPUT, 'utf8'),
  };
}
