/** The starter's TypeScript: the app and its test. */
import { inspect } from 'node:util';
import type { OperatorOptions } from '../../operator/options/options';
import type { InitSource } from './init';

/** A value as a literal of TypeScript. */
function literal(value: unknown): string {
  const plain: unknown = JSON.parse(JSON.stringify(value));
  return inspect(plain, {
    depth: null,
    breakLength: Infinity,
    compact: true,
    maxArrayLength: null,
    maxStringLength: null,
  });
}

export function mainFile(source: InitSource | undefined, options: OperatorOptions): string {
  const [construct, props] =
    source === undefined ? ['PorterOperator', 'PorterOperatorProps'] : ['Operator', 'OperatorOptions'];
  const shared = Object.entries(options).map(([key, value]) => `  ${key}: ${literal(value)},\n`);
  const loading =
    source === undefined ? '' : `  const source = loadSource(${literal(source)}, { namespace: options.namespace });\n`;
  return `import { App, Chart } from 'cdk8s';
import { ${loading && 'loadSource, '}${construct}, writeOutputs, type ${props} } from 'opsynth';

// What every environment has. node_modules/opsynth/docs/configuration.md lists the options.
const shared: ${props} = {
${shared.join('')}  // podTemplate: { metadata: { annotations: { 'example.com/team': 'platform' } } },
};

// Each environment is a folder of dist/. A key here replaces the same key of 'shared'.
const environments: Record<string, ${props}> = {
  dev: {},
  prod: {
    // images: { registry: 'mirror.example.com' },
  },
};

const app = new App();
for (const [name, own] of Object.entries(environments)) {
  const options = { ...shared, ...own };
${loading}  const operator = new ${construct}(new Chart(app, name), 'Operator', ${loading ? '{ ...source, ...options }' : 'options'});
  // Add 'helm: {}' for a chart, 'olm: {}' for bundles, and 'strict: true' to fail on a warning.
  writeOutputs(operator, { outdir: \`\${app.outdir}/\${name}\` });
}
`;
}

export const TEST_FILE = `// Runs the app into a temporary folder, so dist/ stays as it is.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { loadSource } from 'opsynth';

const root = mkdtempSync(join(tmpdir(), 'synth-'));
afterAll(() => rmSync(root, { recursive: true }));

/** The objects of each environment. */
function synth(outdir: string) {
  execFileSync(process.execPath, ['build/main.js'], { env: { ...process.env, CDK8S_OUTDIR: outdir }, stdio: 'pipe' });
  const folders = foldersWith('.opsynth-files', outdir);
  return Object.fromEntries(folders.map((folder) => [folder, loadSource(join(outdir, folder)).objects]));
}

function foldersWith(name: string, top: string): string[] {
  const paths = existsSync(top) ? readdirSync(top, { recursive: true, encoding: 'utf8' }) : [];
  return paths.filter((path) => basename(path) === name).map(dirname);
}

const environments = synth(join(root, 'dist'));

// Add your team's rules as tests, such as: expect(environments.prod.filter(({ kind }) => kind === 'Secret')).toEqual([]);

test('a second synth gives the same objects', () => {
  expect(environments).not.toEqual({});
  expect(synth(join(root, 'again'))).toEqual(environments);
});

// loadSource builds a kustomization with kustomize, or else with kubectl. Without either, these are skipped.
const canBuild = ['kustomize', 'kubectl'].some((program) => !spawnSync(program, ['--help']).error);
if (existsSync('overlays')) cpSync('overlays', join(root, 'overlays'), { recursive: true });

for (const name of foldersWith('kustomization.yaml', 'overlays')) {
  (canBuild ? test : test.skip)(\`overlays/\${name} builds\`, () => {
    expect(loadSource(join(root, 'overlays', name)).objects).not.toHaveLength(0);
  });
}
`;
