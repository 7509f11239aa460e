import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import ignore from 'ignore';
import { onFile } from '../../base/errors';
import { readText } from '../../base/text';

const IGNORE_FILE = '.indexignore';
/** What tools leave in a folder, and nobody means as part of a catalog. */
const NEVER_READ = new Set([IGNORE_FILE, '.git', '.DS_Store']);

interface Rule {
  readonly excludes: boolean;
  readonly matches: (path: string) => boolean;
}

/** The files of a catalog folder, whatever their extension, as sorted paths relative to it. */
export function catalogFiles(root: string): string[] {
  const files: string[] = [];
  const entered = new Set<string>();
  const walk = (prefix: string, inherited: readonly Rule[]): void => {
    const folder = join(root, prefix);
    const real = onFile(folder, () => realpathSync(folder));
    if (entered.has(real)) return;
    entered.add(real);
    const names = onFile(folder, () => readdirSync(folder)).sort();
    const rules = names.includes(IGNORE_FILE)
      ? [...inherited, ...readRules(join(folder, IGNORE_FILE), prefix)]
      : inherited;
    for (const name of names.filter((candidate) => !NEVER_READ.has(candidate))) {
      const path = prefix + name;
      const stats = onFile(join(root, path), () => statSync(join(root, path), { throwIfNoEntry: false }));
      if (stats?.isDirectory()) walk(`${path}/`, rules);
      // A link to nothing stays in the list, so that reading it is an error unless it is ignored.
      else if ((stats?.isFile() ?? true) && !rules.findLast((rule) => rule.matches(path))?.excludes) files.push(path);
    }
  };
  walk('', []);
  return files;
}

/** Each pattern is matched alone: unlike git, opm lets a later `!` bring back a file from an excluded folder. */
function readRules(file: string, prefix: string): Rule[] {
  const lines = readText(file)
    .split('\n')
    .map((line) => line.trim());
  return lines
    .filter((line) => line !== '' && !line.startsWith('#'))
    .map((line) => {
      const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(line.replace(/^!/, ''));
      return { excludes: !line.startsWith('!'), matches: (path) => matcher.ignores(path.slice(prefix.length)) };
    });
}
