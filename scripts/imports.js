/** Regenerates imports/, or writes the same files into the folder given. The Porter types come from the compiled CRDs. */
const { execFileSync } = require('node:child_process');
const { mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join, resolve } = require('node:path');

const output = resolve(process.argv[2] ?? join(__dirname, '../imports'));
const folder = mkdtempSync(join(tmpdir(), 'opsynth-imports-'));
const node = (...args) => execFileSync(process.execPath, args, { cwd: folder, stdio: 'inherit' });
try {
  node(join(__dirname, 'kubernetes-types.js'), output);
  // One file for all seven: cdk8s writes one module for each API group, and a second import would replace the first.
  const { porterCrds } = require('../build/lib/porter/crds');
  writeFileSync(
    join(folder, 'crds.yaml'),
    porterCrds()
      .map((crd) => JSON.stringify(crd))
      .join('\n---\n'),
  );
  node(
    join(__dirname, '../node_modules/.bin/cdk8s'),
    'import',
    'crds.yaml',
    '--language=typescript',
    `--output=${output}`,
    '--no-save',
    '--no-check-upgrade',
  );
} finally {
  rmSync(folder, { recursive: true });
}
