/** A file of manifests on a web server, pinned by the digest of its content. */
import { OpsynthError } from '../base/errors';
import { withoutPasswords } from '../base/redact';
import { digestOf } from '../registry/cache';
import { pullFile } from '../registry/pull';
import type { Driver, PinnedSource, SourceContext } from './driver';
import { loadBytes } from './local';
import type { UrlPin } from './pin';
import { isWebAddress, type UrlSource } from './spec';
import { plain } from './task';

const specOf = (spec: string | UrlSource): UrlSource => (typeof spec === 'string' ? { url: spec } : spec);

export const driver: Driver<string | UrlSource, UrlPin> = {
  asked: (spec) => withoutPasswords(specOf(spec).url),
  held: (pin) => pin.url,
  difference: (spec, { digest }) => {
    const asked = askedDigest(specOf(spec));
    return asked === undefined || asked === digest ? undefined : { held: `the content ${digest}`, asked };
  },
  resolve: (spec, context) => {
    const remedy = "if the new content is expected, change 'sha256'";
    return download(specOf(spec).url, askedDigest(specOf(spec)), context, remedy);
  },
  load: (spec, pin, context) => {
    const url = spec !== undefined && driver.asked(spec) === pin.url ? specOf(spec).url : pin.url;
    return plain(() => download(url, pin.digest, context, "run 'opsynth update' to accept the change"));
  },
};

function askedDigest({ url, sha256 }: UrlSource): string | undefined {
  if (sha256 === undefined) return undefined;
  const hex = /^(?:sha256:)?([0-9a-f]{64})$/.exec(sha256.trim().toLowerCase())?.[1];
  if (!hex) throw new OpsynthError(url, "'sha256' is not 64 hex digits", 'write what sha256sum prints for the file');
  return `sha256:${hex}`;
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

/** The content of an address. With `digest`, any other content is an error with that `remedy`. */
export function contentOf(url: string, digest: string | undefined, context: SourceContext, remedy: string): Buffer {
  checkAddress(url, 'download the file, and name its path');
  const found = context.memo.once(`url ${url} ${digest}`, () => pullFile({ url, place: url, digest }, context));
  if (found.content) return found.content;
  throw new OpsynthError(
    url,
    `its content has changed: it should have the digest ${digest}, and has ${found.digest}`,
    remedy,
  );
}

function download(
  url: string,
  digest: string | undefined,
  context: SourceContext,
  remedy: string,
): PinnedSource<UrlPin> {
  const content = contentOf(url, digest, context, remedy);
  if (/^\s*<(?:!doctype|html)/i.test(content.toString('latin1', 0, 256))) {
    throw new OpsynthError(url, 'the server sent a web page, not manifests', 'name the address of the raw file');
  }
  if (content[0] === 0x1f && content[1] === 0x8b) {
    throw new OpsynthError(
      url,
      'the server sent an archive, not manifests',
      "for a packaged chart, write 'source: {chart: URL}'",
    );
  }
  const pin = { kind: 'url', url: withoutPasswords(url), digest: digestOf(content) } as const;
  return { pin, source: context.memo.once(`objects ${pin.url} ${pin.digest}`, () => loadBytes(content, pin.url)) };
}
