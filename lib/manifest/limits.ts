/** Input past these limits is refused. docs/limits.md gives the reasons. */
export const LIMITS = {
  /** Bytes in all the files of one source. */
  sourceBytes: 128 * 1024 * 1024,
  /** Bytes in one YAML document or JSON value. */
  documentBytes: 64 * 1024 * 1024,
  /** Keys and values in one YAML document. */
  documentNodes: 4_000_000,
  /** Keys and values in one source. */
  sourceNodes: 12_000_000,
  /** Objects in one source. */
  objects: 100_000,
  /** Levels of nested mappings and lists. */
  depth: 200,
  /** Values that aliases may add to one source. */
  aliasNodes: 1_000_000,
  /** Characters that aliases may add to one source. */
  aliasCharacters: 64 * 1024 * 1024,
} as const;

export function mebibytes(bytes: number): string {
  return `${Math.round((bytes / 1024 / 1024) * 10) / 10} MiB`;
}
