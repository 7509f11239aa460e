/** Adds what the starter needs to package.json. What is there already stays. */
import { chmodSync, readFileSync, renameSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { create } from 'tar';
import { onFile, OpsynthError } from '../../base/errors';
import { createFiles, followLinks, statIfThere } from '../../base/files';
import { isObject, objectAt, stringAt, type JsonObject } from '../../base/json';
import { readText } from '../../base/text';
import type { Reporter } from '../../diagnostics/report';

const FILE = 'package.json';
const OWN_ROOT = dirname(require.resolve('opsynth/package.json'));
const TOOLS = ['@types/jest', '@types/node', 'cdk8s-cli', 'jest', 'typescript'];

interface OwnManifest {
  readonly version: string;
  readonly files: readonly string[];
  readonly peerDependencies: Readonly<Record<string, string>>;
  readonly devDependencies: Readonly<Record<string, string>>;
}

export interface PackageChange {
  readonly newFiles: ReadonlyMap<string, string | Buffer>;
  /** Replaces a package.json that exists. */
  readonly write?: () => void;
}

export function packageChange(reporter: Reporter): PackageChange {
  const own = JSON.parse(readText(join(OWN_ROOT, FILE))) as OwnManifest;
  const text = statIfThere(FILE) && readText(FILE);
  const found = text === undefined ? { name: nameOfFolder(), private: true } : parsed(text);
  const specOf = (name: string): string | undefined =>
    stringAt(found, 'dependencies', name) ?? stringAt(found, 'devDependencies', name);
  const adding = (key: string, wanted: Readonly<Record<string, string | undefined>>): JsonObject => {
    const all = [
      ...Object.entries(objectAt(found, key) ?? {}),
      ...Object.entries(wanted).filter(([name]) => !specOf(name)),
    ];
    return Object.fromEntries(all.sort(([a], [b]) => (a < b ? -1 : 1)));
  };
  const tarball = `vendor/opsynth-${own.version}.tgz`;
  const manifest = {
    ...found,
    scripts: scriptsOf(found, reporter),
    dependencies: adding('dependencies', { ...own.peerDependencies, opsynth: `file:${tarball}` }),
    devDependencies: adding(
      'devDependencies',
      Object.fromEntries(TOOLS.map((name) => [name, own.devDependencies[name]])),
    ),
  };
  const spec = specOf('opsynth');
  if (spec && /^(git\+file:|file:(\.\.|\/))/.test(spec)) {
    reporter.note(
      `${FILE} takes opsynth from ${spec}, which CI cannot reach. Install it from a git server, or from a tarball that you commit.`,
    );
  }
  const newFiles = new Map<string, string | Buffer>(spec || statIfThere(tarball) ? [] : [[tarball, packed(own)]]);
  const json = `${JSON.stringify(manifest, undefined, /^[ \t]+(?=")/m.exec(text ?? '')?.[0] ?? 2)}\n`;
  return text === undefined ? { newFiles: newFiles.set(FILE, json) } : { newFiles, write: () => replace(json) };
}

function nameOfFolder(): string {
  const name = basename(resolve('.'))
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-|-$/g, '');
  return ['', 'opsynth', 'cdk8s'].includes(name) ? 'operators' : name;
}

function parsed(text: string): JsonObject {
  let cause = 'it is not a JSON object';
  try {
    const value: unknown = JSON.parse(text);
    if (isObject(value)) return value;
  } catch (error) {
    cause = `it is not JSON (${(error as Error).message})`;
  }
  throw new OpsynthError(FILE, cause, 'correct it, or delete it to have a new one written');
}

function scriptsOf(found: JsonObject, { note }: Reporter): JsonObject {
  const jest = found.type === 'module' ? 'node --experimental-vm-modules node_modules/jest/bin/jest.js' : 'jest';
  const wanted = { synth: 'opsynth synth', check: 'opsynth synth --check', test: `tsc && ${jest} --rootDir build` };
  const scripts = { ...objectAt(found, 'scripts') };
  for (const [name, command] of Object.entries(wanted)) {
    const present = stringAt(scripts, name);
    // 'npm init' writes a test script that only fails.
    if (present === undefined || present.includes('Error: no test specified')) scripts[name] = command;
    else if (present !== command) note(`${FILE} keeps its script '${name}'. The project's would be: ${command}`);
  }
  return scripts;
}

/** The running opsynth, as `npm pack` would give it. A project that holds this installs the same one anywhere, in CI too. */
function packed({ files }: OwnManifest): Buffer {
  const paths = [FILE, 'README.md', 'LICENSE', ...files].filter((path) => statIfThere(join(OWN_ROOT, path)));
  const stream = create(
    { cwd: OWN_ROOT, prefix: 'package', gzip: true, portable: true, noMtime: true, sync: true },
    paths,
  );
  const chunks: Buffer[] = [];
  stream.on('data', (chunk: Buffer) => chunks.push(chunk));
  return Buffer.concat(chunks);
}

function replace(json: string): void {
  const file = followLinks(FILE);
  const staged = `${file}.${process.pid}.new`;
  onFile(FILE, () => {
    const text = readFileSync(file).includes('\r\n') ? json.replaceAll('\n', '\r\n') : json;
    createFiles(new Map([[staged, text]]), () => {
      chmodSync(staged, statSync(file).mode);
      renameSync(staged, file);
    });
  });
}
