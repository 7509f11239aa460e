import { deflatedSize } from '../../../base/deflate';

/** OLM compresses with Go's gzip, whose sizes are within 1% of Node's. */
const GO_MARGIN = 1.02;
const GZIP_WRAPPER = 18;

/** What a file takes of the ConfigMap: it is compressed, then written as base64. */
export function packedSize(text: string): number {
  return 4 * Math.ceil(((deflatedSize(Buffer.from(text), { level: 6 }) + GZIP_WRAPPER) * GO_MARGIN) / 3);
}
