/**
 * Loads the bundled command with V8's code cache, which saves compiling it. Only the build writes that cache, beside the bundle.
 * Without a cache that fits, the command merely starts more slowly.
 */
const { Buffer } = require('node:buffer');
const { readFileSync, statSync, writeFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const { dirname, join } = require('node:path');
const { Script } = require('node:vm');

const BUNDLE = join(__dirname, '../build/lib/cli/bundled.js');
/** V8 checks its own version, but releases of Node.js patch V8 without changing that. */
const CACHE = `${BUNDLE}.${process.version}-${process.platform}-${process.arch}.cache`;

/** V8 compares only the length of the source, so the cache begins with a copy of the bundle that it was made from. */
function readCache(source) {
  try {
    const { uid } = statSync(BUNDLE);
    const isPrivate = (stats) => stats.uid === uid && (stats.mode & 0o022) === 0;
    if (![dirname(CACHE), CACHE].every((path) => isPrivate(statSync(path)))) return undefined;
    const cache = readFileSync(CACHE);
    return cache.subarray(0, source.length).equals(source) ? cache.subarray(source.length) : undefined;
  } catch {
    return undefined;
  }
}

exports.BUNDLE = BUNDLE;

exports.loadBundle = () => {
  const source = readFileSync(BUNDLE);
  const script = new Script(source.toString(), { filename: BUNDLE, cachedData: readCache(source) });
  return {
    main: script.runInThisContext()(createRequire(BUNDLE)).main,
    isCached: script.cachedDataRejected === false,
    /** Keeps the code of the functions that have run so far. */
    writeCache: () => writeFileSync(CACHE, Buffer.concat([source, script.createCachedData()]), { mode: 0o644 }),
  };
};
