/** The starter's TypeScript: the app and its test, or a chart for an app that exists. */
import { literal, type Definition } from './definition';

function indented(text: string, indent: string): string {
  return text.replace(/^(?=.)/gm, indent);
}

/** From the imports to the options that every install has. */
function opening({ imports, optionsType, preamble, shared }: Definition, ...more: string[]): string {
  const lines = Object.entries(shared).map(([key, value]) => `  ${key}: ${literal(value)},\n`);
  return `import { ${[...imports, ...more].join(', ')}, type ${optionsType} } from 'opsynth';
${preamble ? `\n${preamble}\n` : ''}
// What every install has. node_modules/opsynth/docs/reference.md lists the options.
const shared: ${optionsType} = {
${lines.join('')}  // podTemplate: { metadata: { annotations: { 'example.com/team': 'platform' } } },
};`;
}

export function mainFile(definition: Definition): string {
  const environments = Object.entries(definition.environments).map(([name, own]) => `  ${name}: ${own},\n`);
  return `import { App, Chart } from 'cdk8s';
${opening(definition, 'writeOutputs')}

// Each environment is a folder of dist/. A key here replaces the same key of 'shared'.
const environments: Record<string, ${definition.optionsType}> = {
${environments.join('')}};

const app = new App();
for (const [name, own] of Object.entries(environments)) {
  const options = { ...shared, ...own };
${indented(definition.statements('new Chart(app, name)', true), '  ')}

  // Add 'helm: {}' for a chart, 'olm: {}' for bundles, and 'strict: true' to fail on a warning.
  writeOutputs(operator, { outdir: \`\${app.outdir}/\${name}\` });
}
`;
}

/** The app's own `app.synth()` writes this chart. */
export function chartFile(definition: Definition): string {
  return `import { Chart } from 'cdk8s';
import type { Construct } from 'constructs';
${opening(definition)}

/** One install of the operator. A key of 'own' replaces the same key of 'shared'. */
export class OperatorChart extends Chart {
  constructor(scope: Construct, id: string, own: ${definition.optionsType} = {}) {
    super(scope, id);
    const options = { ...shared, ...own };
${indented(definition.statements('this', false), '    ')}
  }
}
`;
}

/** dist/ is the record of every field, so the snapshots hold only what should seldom change. */
const SNAPSHOT_TEST = `// Commit __snapshots__/. After a change that you meant, run: npm test -- -u
describe.each(Object.entries(environments))('%s', (_name, objects) => {
  test('installs these objects', () => {
    expect(objects.map(({ kind, metadata }) => \`\${kind} \${metadata.name}\`)).toMatchSnapshot();
  });

  test('grants these permissions', () => {
    const roles = objects.filter(({ kind }) => kind === 'Role' || kind === 'ClusterRole');
    const lines = roles.flatMap(({ kind, metadata, rules }) =>
      ((rules ?? []) as object[]).map((rule) => \`\${kind} \${metadata.name}: \${JSON.stringify(rule).replaceAll('"', "'")}\`),
    );
    expect(lines).toMatchSnapshot();
  });
});

`;

export function testFile(hasSnapshots: boolean): string {
  return `// Runs the app into a temporary folder, so dist/ stays as it is.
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

// Add your team's rules as tests, such as:
// expect(Object.values(environments).flat().filter(({ kind }) => kind === 'Secret')).toEqual([]);

test('a second synth gives the same objects', () => {
  expect(environments).not.toEqual({});
  expect(synth(join(root, 'again'))).toEqual(environments);
});

${hasSnapshots ? SNAPSHOT_TEST : ''}// loadSource builds a kustomization with kustomize, or else with kubectl. Without either, these are skipped.
const canBuild = ['kustomize', 'kubectl'].some((program) => !spawnSync(program, ['--help']).error);
if (existsSync('overlays')) cpSync('overlays', join(root, 'overlays'), { recursive: true });

for (const name of foldersWith('kustomization.yaml', 'overlays')) {
  (canBuild ? test : test.skip)(\`overlays/\${name} builds\`, () => {
    expect(loadSource(join(root, 'overlays', name)).objects).not.toHaveLength(0);
  });
}
`;
}
