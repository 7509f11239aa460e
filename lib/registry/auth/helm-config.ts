/** What `helm repo add` and `helm registry login` have stored. No message here may quote it. */
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { objectsAt, stringAt, type JsonObject } from '../../base/json';
import { readText } from '../../base/text';
import { parseYaml } from '../../base/yaml/read';

export interface RepositoryLogin {
  /** Base64 of `user:password`. */
  readonly basic?: string;
  readonly caFile?: string;
  /** The file that gave them. */
  readonly file: string;
}

function configHome(): string {
  const { HELM_CONFIG_HOME, XDG_CONFIG_HOME, APPDATA } = process.env;
  const usual = process.platform === 'darwin' ? join(homedir(), 'Library/Preferences') : join(homedir(), '.config');
  return HELM_CONFIG_HOME || join(XDG_CONFIG_HOME || (process.platform === 'win32' && APPDATA) || usual, 'helm');
}

/** It has the format of Docker's config.json. */
export function helmRegistryFile(): string {
  return process.env.HELM_REGISTRY_CONFIG || join(configHome(), 'registry/config.json');
}

function repositoriesFile(): string {
  return process.env.HELM_REPOSITORY_CONFIG || join(configHome(), 'repositories.yaml');
}

function repositories(): JsonObject[] {
  const file = repositoriesFile();
  const [first] = existsSync(file) ? parseYaml(readText(file), file) : [];
  return objectsAt(first?.value, 'repositories');
}

/** The address of a repository that was added under this name. */
export function repositoryNamed(name: string): string | undefined {
  return stringAt(
    repositories().find((entry) => entry.name === name),
    'url',
  );
}

/** The entry with the same scheme, host, port and path. */
export function repositoryLogin(address: string): RepositoryLogin | undefined {
  const keyOf = ({ origin, pathname }: URL): string => origin + pathname.replace(/\/+$/, '');
  const entries = repositories().filter(
    ({ url }) => URL.canParse(String(url)) && keyOf(new URL(String(url))) === keyOf(new URL(address)),
  );
  const entry = entries.find(({ username }) => username) ?? entries[0];
  if (!entry) return undefined;
  return {
    basic: entry.username
      ? Buffer.from(`${String(entry.username)}:${String(entry.password ?? '')}`).toString('base64')
      : undefined,
    caFile: stringAt(entry, 'caFile') || undefined,
    file: repositoriesFile(),
  };
}
