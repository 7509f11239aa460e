import { Artifact } from './artifact';
import type { PullRequest } from './options';

const AT_ONCE = 6;

/** The digest that each tag stands for. That of an index covers every platform, so no manifest inside it is chosen. */
export async function lookUpDigests(requests: readonly PullRequest[]): Promise<string[]> {
  const digests: string[] = [];
  const waiting = requests.entries();
  const work = async (): Promise<void> => {
    for (const [index, request] of waiting) digests[index] = await new Artifact(request).pull(async (digest) => digest);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return digests;
}
