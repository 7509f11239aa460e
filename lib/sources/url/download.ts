/** Downloads from a web server. */
import { OpsynthError } from '../../base/errors';
import { digestOf } from '../../registry/cache';
import { pullFile } from '../../registry/pull';
import type { SourceContext } from '../source-kind';

export function isWebAddress(location: string): boolean {
  return /^https?:\/\//i.test(location);
}

/** Refuses what is no web address, and a login in one: project files and the lock are committed. */
export function checkAddress(url: string, howToLogIn: string): void {
  if (/^\w+:\/\/(?:[^/]*@|[^/:[]*:(?!\d*\/).*@)/.test(url)) {
    throw new OpsynthError(url, 'the address holds a login, which would be committed with the project', howToLogIn);
  }
  if (!isWebAddress(url) || !URL.canParse(url)) {
    throw new OpsynthError(url, 'this is not a web address', "write 'https://host/path'");
  }
}

/** With `digest`, any other content is an error with that `remedy`. */
export async function download(
  url: string,
  digest: string | undefined,
  context: SourceContext,
  remedy: string,
): Promise<Buffer> {
  checkAddress(url, 'download the file, and name its path');
  const content = await context.memo.once(`url ${url} ${digest}`, () => pullFile({ url, place: url, digest }, context));
  const found = digestOf(content);
  if (found === (digest ?? found)) return content;
  throw new OpsynthError(url, `its content has changed: it should have the digest ${digest}, and has ${found}`, remedy);
}
