/** A step of the build: writes the watch proxy's program as a module that holds its text, for a ConfigMap. */
const { mkdirSync, readFileSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { ModuleKind, NewLineKind, ScriptTarget, transpileModule } = require('typescript');

const SOURCE = 'lib/operator/proxy/program.ts';
const compilerOptions = {
  module: ModuleKind.ES2022,
  target: ScriptTarget.ES2023,
  newLine: NewLineKind.LineFeed,
  removeComments: true,
};

const { outputText } = transpileModule(readFileSync(join(__dirname, '..', SOURCE), 'utf8'), { compilerOptions });
const twoSpaced = outputText.replace(/^( {4})+/gm, (indent) => indent.slice(indent.length / 2));
const text = `// The watch proxy of opsynth, compiled from ${SOURCE}.\n${twoSpaced}`;
const folder = join(__dirname, '../build/lib/operator/proxy');
mkdirSync(folder, { recursive: true });
writeFileSync(join(folder, 'program-text.js'), `exports.PROXY_SCRIPT = ${JSON.stringify(text)};\n`);
