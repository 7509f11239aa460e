/**
 * Runs the examples of each page in order, in a folder that holds examples/widget. A fence with `title="FILE"` writes that
 * file, and a fence marked `sh run` is run. Links between pages must lead somewhere.
 */
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { scratch, writeFiles } from './support/files';
import { describeWith, ROOT, run, tool } from './support/tools';

const PAGES = ['README.md', 'CONTRIBUTING.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)].filter(
  (path) => path.endsWith('.md'),
);
const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const fencesOf = (page) =>
  [...read(page).matchAll(/^```\w+ (?:title="(.+)"|run)\n([^]*?)^```$/gm)].map(([, file, text]) => ({ file, text }));

/** A folder as `npm install` leaves it, without the wait. */
function project() {
  const folder = scratch({ 'package.json': '{"private": true}' });
  cpSync(join(ROOT, 'examples/widget'), folder, { recursive: true });
  mkdirSync(join(folder, 'node_modules/.bin'), { recursive: true });
  symlinkSync(ROOT, join(folder, 'node_modules/opsynth'));
  for (const name of ['cdk8s', 'cdk8s-plus-28', 'constructs', '@types']) {
    symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name));
  }
  const programs = {
    opsynth: join(ROOT, 'bin/opsynth.js'),
    tsc: join(ROOT, 'node_modules/.bin/tsc'),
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
      PATH: [join(cwd, 'node_modules/.bin'), process.env.PATH].join(delimiter),
      HELM_CACHE_HOME: home,
      HELM_CONFIG_HOME: home,
    };

    for (const { file, text } of fencesOf(page)) {
      if (file) writeFiles(cwd, { [file]: text });
      else {
        expect({ text, ...run('bash', ['-e', '-o', 'pipefail', '-c', text], { cwd, env }) }).toEqual({
          text,
          status: 0,
          stdout: expect.any(String),
          stderr: expect.not.stringContaining('error:'),
        });
      }
    }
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
