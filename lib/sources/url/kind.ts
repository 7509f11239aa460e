/** A file of manifests on a web server, pinned by the digest of its content. */
import { OpsynthError } from '../../base/errors';
import { withoutPasswords } from '../../base/redact';
import { digestOf } from '../../registry/cache';
import { isArchiveName } from '../chart/source';
import { loadBytes } from '../local/load';
import type { PinnedSource, SourceContext, SourceKind } from '../source-kind';
import { download, isWebAddress } from './download';

/** A file of manifests on a web server. */
export interface UrlSource {
  /** Its address, starting with `https://`. */
  readonly url: string;
  /**
   * The SHA-256 that its content must have, as 64 hex digits.
   * @default - whatever it has when it is first locked
   */
  readonly sha256?: string;
}

export interface UrlPin {
  readonly kind: 'url';
  /** Without any token that it holds. */
  readonly url: string;
  readonly digest: string;
}

const specOf = (spec: string | UrlSource): UrlSource => (typeof spec === 'string' ? { url: spec } : spec);

export const url: SourceKind<UrlSource, UrlPin> = {
  kind: 'url',
  key: 'url',
  takes: (location) => isWebAddress(location) && !isArchiveName(location),
  lock: { section: 'urls', type: 'UrlPin' },
  nameOfSpec: (spec) => spec.url,
  name: (pin) => pin.url,
  version: (pin) => pin.digest.slice(0, 19),
  isSame: (a, b) => a.digest === b.digest,
  hasVersions: () => false,
  asked: (spec) => withoutPasswords(specOf(spec).url),
  held: (pin) => pin.url,
  difference: (spec, { digest }) => {
    const asked = askedDigest(specOf(spec));
    return asked === undefined || asked === digest
      ? undefined
      : { kind: 'origin', held: `the content ${digest}`, asked };
  },
  resolve: (spec, context) => {
    const remedy = "if the new content is expected, change 'sha256'";
    return loadUrl(specOf(spec).url, askedDigest(specOf(spec)), context, remedy);
  },
  load: (spec, pin, context) => {
    const address = spec !== undefined && url.asked(spec) === pin.url ? specOf(spec).url : pin.url;
    return loadUrl(address, pin.digest, context, "run 'opsynth update' to accept the change");
  },
  describeMove: ({ pin }, { from }) =>
    from && from.digest !== pin.digest ? `it has new content (${from.digest} -> ${pin.digest})` : undefined,
};

function askedDigest({ url, sha256 }: UrlSource): string | undefined {
  if (sha256 === undefined) return undefined;
  const hex = /^(?:sha256:)?([0-9a-f]{64})$/.exec(sha256.trim().toLowerCase())?.[1];
  if (!hex) throw new OpsynthError(url, "'sha256' is not 64 hex digits", 'write what sha256sum prints for the file');
  return `sha256:${hex}`;
}

async function loadUrl(
  url: string,
  digest: string | undefined,
  context: SourceContext,
  remedy: string,
): Promise<PinnedSource<UrlPin>> {
  const content = await download(url, digest, context, remedy);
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
