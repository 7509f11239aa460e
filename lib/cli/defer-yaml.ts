import { Module } from 'node:module';

/**
 * cdk8s loads its YAML library at once, in some seventy files: a sixth of a small render. No command calls it, so this
 * makes it load on first use. Call it before cdk8s is loaded.
 */
export function deferCdk8sYaml(): void {
  let path: string;
  try {
    path = require.resolve('cdk8s/lib/yaml');
  } catch {
    // Another layout only costs the time.
    return;
  }
  const standIn = new Module(path);
  standIn.loaded = true;
  standIn.exports = {
    get Yaml(): unknown {
      if (require.cache[path] === standIn) delete require.cache[path];
      // eslint-disable-next-line @typescript-eslint/no-require-imports
      return (require(path) as { Yaml: unknown }).Yaml;
    },
  };
  require.cache[path] ??= standIn;
}
