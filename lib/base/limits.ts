import { OpsynthError } from './errors';

/** Input past these limits is refused. Below them, a run fits a heap of 1 GB. */
export const LIMITS = {
  /** Bytes in all the files of one source. */
  sourceBytes: 128 * 1024 * 1024,
  /** Bytes in one YAML document or JSON value. */
  documentBytes: 64 * 1024 * 1024,
  /** Keys and values in one YAML document. */
  documentNodes: 2_000_000,
  /** Keys and values in one source. */
  sourceNodes: 5_000_000,
  /** Objects in one source. */
  objects: 100_000,
  /** Levels of nested mappings and lists. */
  depth: 200,
  /** Values that aliases may add to one source. */
  aliasNodes: 1_000_000,
  /** Characters that aliases may add to one source. */
  aliasCharacters: 64 * 1024 * 1024,
  /** Characters of YAML that one file or one object is written as. Indentation can make that far more than was read. */
  outputCharacters: 256 * 1024 * 1024,
} as const;

export function mebibytes(bytes: number): string {
  return `${Math.round((bytes / 1024 / 1024) * 10) / 10} MiB`;
}

/** What a source has used of the limits so far. */
export class Used {
  public bytes = 0;
  public nodes = 0;
  public aliasNodes = 0;
  public aliasCharacters = 0;
}

/** Refuses a document before parsing it would use up the heap. Every node takes a line or one of these marks. */
export function checkSize(document: string, place: string, used: Pick<Used, 'nodes'>): void {
  if (document.length > LIMITS.documentBytes) {
    throw new OpsynthError(
      place,
      `the document is larger than the limit of ${mebibytes(LIMITS.documentBytes)}`,
      'give each object a document of its own',
    );
  }
  let nodes = 0;
  for (const mark of ['\n', ',', ':', '[', '{', '- ']) {
    for (
      let at = document.indexOf(mark);
      at !== -1 && nodes <= LIMITS.documentNodes;
      at = document.indexOf(mark, at + 1)
    ) {
      nodes++;
    }
  }
  used.nodes += nodes;
  if (nodes > LIMITS.documentNodes || used.nodes > LIMITS.sourceNodes) {
    const limit =
      nodes > LIMITS.documentNodes ? `${LIMITS.documentNodes} in a document` : `${LIMITS.sourceNodes} in a source`;
    throw new OpsynthError(
      place,
      `there are more lines and values than the limit of ${limit}`,
      'split the input into several documents or operators',
    );
  }
}

export function tooDeep(place: string): OpsynthError {
  return new OpsynthError(
    place,
    `values are nested deeper than the limit of ${LIMITS.depth} levels`,
    'flatten them, or remove an alias that refers to itself',
  );
}

export function tooLarge(place: string): OpsynthError {
  return new OpsynthError(
    place,
    `the input is larger than the limit of ${mebibytes(LIMITS.sourceBytes)}`,
    'split it into several operators, or leave out what is not a manifest',
  );
}
