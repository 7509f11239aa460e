/** The last step of the build: joins the command's modules into one file, which Node.js loads faster than some hundred small ones. */
const { join } = require('node:path');
const { buildSync } = require('esbuild');

const folder = join(__dirname, '../build/lib/cli');
buildSync({
  entryPoints: [join(folder, 'main.js')],
  outfile: join(folder, 'bundled.js'),
  absWorkingDir: join(__dirname, '..'),
  bundle: true,
  minify: true,
  platform: 'node',
  packages: 'external',
  // These run as programs of their own, and are found by a path that holds from any folder of lib/.
  external: ['../registry/puller', '../sources/task-runner', '../../../package.json'],
  logOverride: { 'require-resolve-not-external': 'error', 'unsupported-require-call': 'error' },
});
