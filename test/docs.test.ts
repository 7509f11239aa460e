/**
 * Runs the examples of each page in order, in a folder that holds examples/widget. Links between pages must lead somewhere.
 * What follows a fence's language says what is done with it, in an HTML comment too:
 *
 * - `title="FILE"` writes the file, and `patch="FILE"` changes it by a diff whose hunks are parted by `@@`.
 * - `run` runs a script, and `output` is what the last one printed.
 * - `excerpt="FILE"` is YAML, each of whose documents is a part of an object in the file.
 */
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { loadAll } from 'js-yaml';
import { GIT_ENV } from './review/repository';
import { scratch, writeFiles } from './support/files';
import { describeWith, ROOT, run, tool } from './support/tools';

const PAGES = ['README.md', 'CONTRIBUTING.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)].filter(
  (path) => path.endsWith('.md'),
);
const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const fencesOf = (page) =>
  [...read(page).matchAll(/^```\w+ (title|patch|excerpt|run|output)(?:="(.+)")?\n([^]*?)^```$/gm)].map(
    ([, mark, file, text]) => ({ mark, file, text }),
  );

function patched(content, diff) {
  return diff.split(/^@@.*\n/m).reduce((text, hunk) => {
    const without = (sign) => hunk.replace(new RegExp(`^[${sign}].*\n`, 'gm'), '').replace(/^./gm, '');
    expect(text).toContain(without('+'));
    return text.replace(without('+'), () => without('-'));
  }, content);
}

/** A part may leave out keys, and the items of a list. */
function partOf(part) {
  if (Array.isArray(part)) return expect.arrayContaining(part.map(partOf));
  if (typeof part !== 'object' || part === null) return part;
  return expect.objectContaining(Object.fromEntries(Object.entries(part).map(([key, value]) => [key, partOf(value)])));
}

/** A folder as `npm install` leaves it, without the wait. */
function project() {
  const folder = scratch({ 'package.json': '{"private": true}' });
  cpSync(join(ROOT, 'examples/widget'), folder, { recursive: true });
  mkdirSync(join(folder, 'node_modules/.bin'), { recursive: true });
  symlinkSync(ROOT, join(folder, 'node_modules/opsynth'));
  for (const name of ['cdk8s', 'cdk8s-plus-28', 'constructs', '@swc', '@types']) {
    symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name));
  }
  const programs = {
    opsynth: join(ROOT, 'bin/opsynth.js'),
    tsc: join(ROOT, 'node_modules/.bin/tsc'),
    jest: join(ROOT, 'node_modules/.bin/jest'),
    kubectl: tool('kubectl'),
    kustomize: tool('kustomize'),
    helm: tool('helm4'),
    etcd: tool('etcd'),
    'kube-apiserver': tool('kube-apiserver-1.34'),
  };
  for (const [name, path] of Object.entries(programs)) symlinkSync(path, join(folder, 'node_modules/.bin', name));
  return folder;
}

describeWith(
  'kubectl',
  'kustomize',
  'helm4',
  'etcd',
  'kube-apiserver-1.34',
)('the examples run', () => {
  test.each(PAGES.filter((page) => fencesOf(page).length > 0))('%s', (page) => {
    const [cwd, home] = [project(), scratch()];
    const git = Object.fromEntries(
      ['AUTHOR', 'COMMITTER'].flatMap((role) => [
        [`GIT_${role}_NAME`, 'test'],
        [`GIT_${role}_EMAIL`, 'test@example.com'],
      ]),
    );
    const env = {
      ...git,
      ...GIT_ENV,
      CI: 'false',
      PATH: [join(cwd, 'node_modules/.bin'), process.env.PATH].join(delimiter),
      HELM_CACHE_HOME: home,
      HELM_CONFIG_HOME: home,
    };

    const contentOf = (file) => readFileSync(join(cwd, file), 'utf8');
    let printed;
    const steps = {
      title: (text, file) => writeFiles(cwd, { [file]: text }),
      patch: (text, file) => writeFiles(cwd, { [file]: patched(contentOf(file), text) }),
      excerpt: (text, file) => expect(loadAll(contentOf(file))).toEqual(partOf(loadAll(text))),
      output: (text) => expect(printed).toBe(text),
      run: (text) => {
        const result = run('bash', ['-e', '-o', 'pipefail', '-c', text], { cwd, env });
        expect({ text, ...result }).toEqual({
          text,
          status: 0,
          stdout: expect.any(String),
          stderr: expect.not.stringContaining('error:'),
        });
        printed = result.stdout;
      },
    };

    for (const { mark, file, text } of fencesOf(page)) steps[mark](text, file);
  });
});

test.each(PAGES)('the links of %s lead to files and headings', (page) => {
  const anchorsOf = (path) =>
    [...readFileSync(path, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const links = [
    ...read(page)
      .replace(/^```[^]*?^```$/gm, '')
      .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g),
  ];

  const broken = links.filter(([, file, anchor]) => {
    const path = file ? join(ROOT, dirname(page), file) : join(ROOT, page);
    return !existsSync(path) || (anchor && !anchorsOf(path).includes(anchor));
  });

  expect(broken.map(([link]) => link)).toEqual([]);
});

describe('the manual', () => {
  const pages = PAGES.filter((page) => page.startsWith('docs/'));

  test('has at most 25,000 words, code included', () => {
    expect(pages.flatMap((page) => read(page).match(/\S+/g)).length).toBeLessThanOrEqual(25_000);
  });

  test('has every page in its index', () => {
    const index = read('docs/README.md');

    expect(pages.filter((page) => !index.includes(`](${page.slice('docs/'.length)})`))).toEqual(['docs/README.md']);
  });
});
