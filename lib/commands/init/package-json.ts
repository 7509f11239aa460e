/** Adds what the starter needs to package.json. What is there already stays, apart from an opsynth that CI cannot reach. */
import { chmodSync, readFileSync, renameSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { create } from 'tar';
import { onFile, OpsynthError } from '../../base/errors';
import { createFiles, followLinks, holds, statIfThere } from '../../base/files';
import { isObject, objectAt, stringAt, type JsonObject } from '../../base/json';
import { readText } from '../../base/text';
import type { Reporter } from '../../diagnostics/report';

const FILE = 'package.json';
const OWN_ROOT = dirname(require.resolve('opsynth/package.json'));
const TOOLS = ['@swc/core', '@swc/jest', '@types/jest', '@types/node', 'cdk8s-cli', 'jest', 'typescript'];
const SCRIPTS = { synth: 'opsynth synth', check: 'opsynth synth --check', test: 'tsc && jest' };

interface OwnManifest {
  readonly version: string;
  readonly files: readonly string[];
  readonly peerDependencies: Readonly<Record<string, string>>;
  readonly devDependencies: Readonly<Record<string, string>>;
}

interface PackageChange {
  readonly newFiles: ReadonlyMap<string, string | Buffer>;
  /** Replaces a package.json that exists. */
  readonly write?: () => void;
  /** Whether package.json holds settings for Jest. */
  readonly configuresJest: boolean;
  /** Whether the package's files are ES modules, whose imports need an extension. */
  readonly isModule: boolean;
}

/**
 * @param top the top of the repository
 * @param isJoining whether this is a cdk8s project already, which has tools and tests of its own
 */
export function packageChange(top: string, isJoining: boolean, reporter: Reporter): PackageChange {
  const own = JSON.parse(readText(join(OWN_ROOT, FILE))) as OwnManifest;
  const text = statIfThere(FILE) && readText(FILE);
  const found: JsonObject = text === undefined ? { name: nameOfFolder(), private: true } : parsed(text);
  const tarball = `vendor/opsynth-${own.version}.tgz`;
  const holderOf = (name: string): JsonObject | undefined =>
    [objectAt(found, 'dependencies'), objectAt(found, 'devDependencies')].find((list) => list?.[name]);
  const spec = stringAt(holderOf('opsynth'), 'opsynth');
  const isVendored = spec === undefined || isOutside(top, spec);
  if (spec && isVendored) {
    holderOf('opsynth')!.opsynth = `file:${tarball}`;
    reporter.note(`${FILE} took opsynth from ${spec}, which CI cannot reach. It now takes ${tarball}: commit that.`);
  }
  const adding = (key: string, wanted: Readonly<Record<string, string | undefined>>): JsonObject => {
    const all = [
      ...Object.entries(objectAt(found, key) ?? {}),
      ...Object.entries(wanted).filter(([name]) => !holderOf(name)),
    ];
    return Object.fromEntries(all.sort(([a], [b]) => (a < b ? -1 : 1)));
  };
  const tools = Object.fromEntries(TOOLS.map((name) => [name, own.devDependencies[name]]));
  const manifest = {
    ...found,
    scripts: scriptsOf(found, isJoining ? { check: SCRIPTS.check } : SCRIPTS, reporter),
    dependencies: adding('dependencies', { ...own.peerDependencies, opsynth: `file:${tarball}` }),
    ...(isJoining ? {} : { devDependencies: adding('devDependencies', tools) }),
  };
  const newFiles = new Map<string, string | Buffer>(
    isVendored && !statIfThere(tarball) ? [[tarball, packed(own)]] : [],
  );
  const json = `${JSON.stringify(manifest, undefined, /^[ \t]+(?=")/m.exec(text ?? '')?.[0] ?? 2)}\n`;
  if (text === undefined) newFiles.set(FILE, json);
  return {
    newFiles,
    write: text === undefined ? undefined : () => replace(json),
    configuresJest: 'jest' in found,
    isModule: found.type === 'module',
  };
}

/** Whether a dependency is on this machine, and not in the repository. */
function isOutside(top: string, spec: string): boolean {
  return spec.startsWith('git+file:') || (spec.startsWith('file:') && !holds(top, resolve(spec.slice('file:'.length))));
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

function scriptsOf(found: JsonObject, wanted: Readonly<Record<string, string>>, { note }: Reporter): JsonObject {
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
