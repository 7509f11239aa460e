/** The last step of the build: joins the command's modules into one file, and makes V8's code cache for it. */
const { execFileSync } = require('node:child_process');
const { chmodSync, readdirSync, readFileSync, rmSync } = require('node:fs');
const { dirname, join, relative, sep } = require('node:path');
const { build } = require('esbuild');
const { BUNDLE } = require('../bin/load-bundle');

const ROOT = join(__dirname, '..');
const FOLDER = dirname(BUNDLE);
/** These small packages would be loaded by every run, so they are part of the bundle. */
const INCLUDED = ['commander', 'ignore', 'js-yaml', 'p-limit', 'yocto-queue'];
/** Node.js has loaded these before the command starts. */
const LOADED = /^node:(?:events|fs|path|process|util)$/;

/** Any other package, or module of Node.js, is loaded when one of its exports is first used, and not when it is imported. */
const lazyPackages = {
  name: 'lazy-packages',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/ }, ({ path, kind, importer, namespace }) => {
      if (kind === 'entry-point' || INCLUDED.includes(path)) return undefined;
      const isLazy =
        kind === 'require-call' &&
        namespace === 'file' &&
        !LOADED.test(path) &&
        // TypeScript wraps a default import, and one of the whole module, in a call that reads the module at once.
        !new RegExp(`__import\\w+\\(require\\("${path}"`).test(readFileSync(importer, 'utf8'));
      return isLazy ? { path, namespace: 'lazy' } : { path, external: true };
    });
    bundler.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `let loaded; module.exports = new Proxy({}, { get: (_, name) => (loaded ??= require('${path}'))[name] });`,
    }));
  },
};

/** A program that runs as a child stays a file of its own, as does package.json. The bundle names them from its own folder. */
const ownFiles = {
  name: 'own-files',
  setup(bundler) {
    bundler.onResolve({ filter: /^\./ }, ({ path, kind, resolveDir }) => {
      if (kind !== 'require-resolve' && !path.endsWith('/package.json')) return undefined;
      return { path: `./${relative(FOLDER, join(resolveDir, path)).replaceAll(sep, '/')}`, external: true };
    });
  },
};

function noticeOf(name) {
  const folder = join(ROOT, 'node_modules', name);
  const file = readdirSync(folder).find((one) => /^license/i.test(one));
  const licence = readFileSync(join(folder, file), 'utf8');
  return `/*! This file includes ${name}.\n\n${licence.trim()}\n*/\n`;
}

/** The cache holds the functions that have run, so it is written after a render. */
function writeCodeCache() {
  const program = `
    const { main, writeCache } = require('./bin/load-bundle').loadBundle();
    main(['node', 'opsynth', 'render', 'examples/widget/install.yaml', '-n', 'moved']).then(writeCache);`;
  // The cache is not read from a folder that a group can write.
  chmodSync(FOLDER, 0o755);
  execFileSync(process.execPath, ['-e', program], { cwd: ROOT, stdio: 'pipe', encoding: 'utf8' });
}

for (const name of readdirSync(FOLDER).filter((one) => one.startsWith('bundled'))) rmSync(join(FOLDER, name));
build({
  absWorkingDir: ROOT,
  entryPoints: [join(FOLDER, 'main.js')],
  outfile: BUNDLE,
  bundle: true,
  minify: true,
  platform: 'node',
  plugins: [lazyPackages, ownFiles],
  // The file is a script whose value is a function from `require` to the exports. Such a script cannot use `import()`.
  banner: {
    js: `${INCLUDED.map(noticeOf).join('')}(function (require) { 'use strict'; const module = { exports: {} }, { exports } = module;`,
  },
  footer: { js: 'return module.exports; })' },
  supported: { 'dynamic-import': false },
  logOverride: { 'unsupported-require-call': 'error' },
}).then(writeCodeCache);
