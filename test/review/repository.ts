/** A git repository in a scratch folder. */
import { scratch, writeFiles } from '../support/files';
import { runOk } from '../support/tools';

/** Keeps the machine's own git settings, and those of a hook that runs the tests, out. */
export const GIT_ENV = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_DIR: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_WORK_TREE: undefined,
};

export function repository(files: Record<string, string>) {
  const folder = scratch();
  const git = (...args: string[]) =>
    runOk('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], {
      cwd: folder,
      env: GIT_ENV,
    }).trim();
  const commit = (more: Record<string, string> = {}) => {
    writeFiles(folder, more);
    git('add', '--all');
    git('commit', '--quiet', '--allow-empty', '--message', 'test');
    return git('rev-parse', 'HEAD');
  };
  git('init', '--quiet', '--initial-branch', 'main');
  return { folder, git, commit, first: commit(files) };
}
