/** The last step of the build: joins the command's modules into one file, which Node.js loads faster than some hundred small ones. */
const { join } = require('node:path');
const { buildSync } = require('esbuild');

const folder = join(__dirname, '../build/lib/cli');
const options = {
  absWorkingDir: join(__dirname, '..'),
  bundle: true,
  minify: true,
  platform: 'node',
  packages: 'external',
  // These run as programs of their own, and are found by a path that holds from any folder of lib/.
  external: ['../registry/puller', '../sources/task-runner', '../../../package.json'],
  logOverride: { 'require-resolve-not-external': 'error', 'unsupported-require-call': 'error' },
};
buildSync({ ...options, entryPoints: [join(folder, 'main.js')], outfile: join(folder, 'bundled.js') });
// A small render is over so soon that parsing the other commands' code would add a sixth to its time and memory.
const contents = "exports.main = (argv) => require('./program').run(argv, [() => require('./render')]);";
buildSync({ ...options, stdin: { contents, resolveDir: folder }, outfile: join(folder, 'bundled-render.js') });
