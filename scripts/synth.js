/** Runs the app twice: on a copy of the output, then for real. So a failure in its last folder does not leave the first one changed. */
const { spawnSync } = require('node:child_process');
const { cpSync, existsSync, mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

const outdir = process.env.CDK8S_OUTDIR ?? 'dist';
const app = join(__dirname, '../build/main.js');
const synth = (folder, stdio) =>
  spawnSync(process.execPath, [app], { env: { ...process.env, CDK8S_OUTDIR: folder }, stdio, encoding: 'utf8' });

const copy = mkdtempSync(join(tmpdir(), 'opsynth-synth-'));
try {
  if (existsSync(outdir)) cpSync(outdir, copy, { recursive: true, verbatimSymlinks: true });
  const rehearsal = synth(copy, 'pipe');
  if (rehearsal.status !== 0) {
    process.stderr.write(`${rehearsal.stderr.replaceAll(copy, outdir)}\n${outdir} is unchanged.\n`);
  }
  process.exitCode = rehearsal.status === 0 ? (synth(outdir, 'inherit').status ?? 2) : 2;
} finally {
  rmSync(copy, { recursive: true });
}
