/** Finds a registry's credentials where Docker, Podman and Helm keep them. No message here may quote what a file or a helper holds. */
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { objectAt, stringAt } from '../../base/json';
import { runSync } from '../../base/run';
import { readText } from '../../base/text';
import { withHubName } from '../../kube/images/image-reference';
import type { ImageKind } from '../options';
import { helmRegistryFile } from './helm-config';

export interface Credentials {
  /** Base64 of `user:password`. */
  readonly basic?: string;
  /** Exchanged at the token server. */
  readonly identityToken?: string;
  /** Sent to the registry as it is. */
  readonly registryToken?: string;
  /** The file or helper that gave them. */
  readonly origin?: string;
  /** Why a helper gave nothing. Public images need no helper, so this matters only once the registry refuses. */
  readonly trouble?: string;
}

const DOCKER_HUB = 'https://index.docker.io/v1/';
const HELPER_TIMEOUT_MS = 120_000;

export function findCredentials(host: string, repository: string, kind: ImageKind): Credentials {
  let trouble: string | undefined;
  for (const file of configFiles(kind)) {
    const config = parseOrNothing(readText(file).trim() || '{}');
    if (config === undefined) {
      throw new OpsynthError(
        file,
        'the file is not valid JSON',
        "correct it, or remove it and run 'docker login' again",
      );
    }
    const helper = lookUp(config, 'credHelpers', host, repository) ?? stringAt(config, 'credsStore');
    const helped = typeof helper === 'string' && helper !== '' ? askHelper(helper, host) : {};
    if (helped.origin) return helped;
    trouble ??= helped.trouble;
    const entry = lookUp(config, 'auths', host, repository);
    const [username, password] = [stringAt(entry, 'username'), stringAt(entry, 'password')];
    const auth = stringAt(entry, 'auth');
    const basic = auth ? Buffer.from(auth, 'base64').toString('base64') : username && encode(username, password ?? '');
    const [identityToken, registryToken] = [stringAt(entry, 'identitytoken'), stringAt(entry, 'registrytoken')];
    if (basic || identityToken || registryToken) return { basic, identityToken, registryToken, origin: file };
  }
  return { trouble };
}

function configFiles(kind: ImageKind): string[] {
  const { DOCKER_CONFIG, REGISTRY_AUTH_FILE, XDG_RUNTIME_DIR, XDG_CONFIG_HOME } = process.env;
  return [
    kind === 'chart' && helmRegistryFile(),
    join(DOCKER_CONFIG || join(homedir(), '.docker'), 'config.json'),
    REGISTRY_AUTH_FILE,
    XDG_RUNTIME_DIR && join(XDG_RUNTIME_DIR, 'containers/auth.json'),
    join(XDG_CONFIG_HOME || join(homedir(), '.config'), 'containers/auth.json'),
  ].filter((file): file is string => !!file && existsSync(file));
}

/** Keys are a host, a URL of it, or as Podman allows a repository prefix; the longest wins. */
function lookUp(config: unknown, section: string, host: string, repository: string): unknown {
  const entries = Object.entries(objectAt(config, section) ?? {}).map(([key, value]) => {
    const scope = /^https?:\/\/([^/]+)/.exec(key)?.[1] ?? key.replace(/\/$/, '');
    return { scope: withHubName(scope), value };
  });
  return entries
    .sort((a, b) => b.scope.length - a.scope.length)
    .find(({ scope }) => `${host}/${repository}/`.startsWith(`${scope}/`))?.value;
}

/** Docker stores Docker Hub's login under a URL, and older versions of Helm under the host that they were given. */
function askHelper(name: string, host: string): Credentials {
  const found = askFor(name, host === 'docker.io' ? DOCKER_HUB : host);
  return host !== 'docker.io' || (found.origin ?? found.trouble) ? found : askFor(name, 'registry-1.docker.io');
}

function askFor(name: string, input: string): Credentials {
  const program = `docker-credential-${name}`;
  const { end, stdout: printed } = runSync(program, ['get'], { input, timeout: HELPER_TIMEOUT_MS });
  const stdout = String(printed);
  if (end === 'missing') return { trouble: `${program} is not on PATH` };
  if (end !== 'done') return /credentials not found/i.test(stdout) ? {} : { trouble: `'${program} get' failed` };
  const answer = parseOrNothing(stdout);
  const [username, secret] = [stringAt(answer, 'Username'), stringAt(answer, 'Secret')];
  if (!secret) return answer === undefined ? { trouble: `'${program} get' did not print JSON` } : {};
  return username === '<token>'
    ? { identityToken: secret, origin: program }
    : { basic: encode(username ?? '', secret), origin: program };
}

function encode(username: string, password: string): string {
  return Buffer.from(`${username}:${password}`).toString('base64');
}

export function parseOrNothing(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
