import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ModuleKind, NewLineKind, ScriptTarget, transpileModule } from 'typescript';
import { ROOT } from '../../support/tools';

const FOLDER = join(ROOT, 'lib/operator/proxy');
const REGENERATE = 'OPSYNTH_UPDATE=1 npx jest test/operator/proxy/script';

const compilerOptions = {
  module: ModuleKind.ES2022,
  target: ScriptTarget.ES2023,
  newLine: NewLineKind.LineFeed,
  removeComments: true,
};
const compiled = transpileModule(readFileSync(join(FOLDER, 'program.ts'), 'utf8'), {
  compilerOptions,
}).outputText.replace(/^( {4})+/gm, (indent) => indent.slice(indent.length / 2));
const script = `// The watch proxy of opsynth, compiled from lib/operator/proxy/program.ts.\n${compiled}`;

test(`script.ts is program.ts, compiled (else run: ${REGENERATE})`, () => {
  const lines = script
    .split('\n')
    .map((line) => `  ${JSON.stringify(line)},\n`)
    .join('');
  const module = `// Generated from program.ts. Do not edit: run \`${REGENERATE}\`.\nexport const PROXY_SCRIPT: string = [\n${lines}].join('\\n');\n`;
  if (process.env.OPSYNTH_UPDATE) writeFileSync(join(FOLDER, 'script.ts'), module);
  expect(readFileSync(join(FOLDER, 'script.ts'), 'utf8')).toBe(module);
});

test('the script holds nothing that Helm, Flux or the kubelet would expand, and imports only from Node', () => {
  expect(script).not.toMatch(/\$|\{\{|\}\}/);
  expect(script.match(/from '[^']*'/g).filter((from) => !from.startsWith("from 'node:"))).toEqual([]);
});
