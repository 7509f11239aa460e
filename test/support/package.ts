/** opsynth as users install it. */
import { cpSync, existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from './files';
import { ROOT, runOk } from './tools';

/** What a clone of the working tree would hold, as a repository of its own. */
function repository() {
  const folder = scratch();
  const files = runOk('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { cwd: ROOT }).split(
    '\0',
  );
  for (const file of files.filter((one) => one && existsSync(join(ROOT, one)))) {
    cpSync(join(ROOT, file), join(folder, file));
  }
  for (const args of [
    ['init', '-q'],
    ['add', '-A'],
    ['-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'Test'],
  ]) {
    runOk('git', args, { cwd: folder });
  }
  return folder;
}

function packed() {
  const folder = repository();
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  runOk('npm', ['pack', '--silent'], { cwd: folder });
  return join(
    folder,
    readdirSync(folder).find((name) => name.endsWith('.tgz')),
  );
}

export const INSTALLS = [
  { name: 'npm pack', spec: packed },
  { name: 'a git URL', spec: () => `git+file://${repository()}` },
];

export function npmInstall(cwd: string, ...specs: string[]) {
  runOk('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', ...specs], { cwd });
}
