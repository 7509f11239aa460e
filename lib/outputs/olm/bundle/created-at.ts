/** The annotation `createdAt`. It never comes from the clock, so that one definition gives one bundle. */
import { atOption, OpsynthError } from '../../../base/errors';
import { stringAt, type JsonObject } from '../../../base/json';
import type { OlmOptions } from '../options';

interface Times {
  /** The content of SOURCE_DATE_EPOCH. */
  readonly epoch?: string;
  readonly baseCsv?: JsonObject;
  /** The annotations of this version, where it is released already. */
  readonly released?: JsonObject;
}

export function isTimestamp(text: string): boolean {
  return (
    /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?$/.test(text) && !Number.isNaN(Date.parse(text))
  );
}

export function readCreatedAt(options: OlmOptions, { epoch, baseCsv, released }: Times): string | undefined {
  if (options.createdAt !== undefined && !isTimestamp(options.createdAt)) {
    throw new OpsynthError(
      atOption('outputs', 'olm', 'createdAt'),
      `'${options.createdAt}' is not a time`,
      'write it as 2026-01-31T12:00:00Z',
    );
  }
  const given = options.createdAt ?? options.annotations?.createdAt;
  if (given !== undefined) return given;
  // A release is never rewritten, whenever it is built again.
  if (released) return stringAt(released, 'createdAt');
  // A base keeps the day on which it was scaffolded.
  if (!epoch) return stringAt(baseCsv, 'metadata', 'annotations', 'createdAt') || undefined;
  if (!/^\d{1,11}$/.test(epoch)) {
    throw new OpsynthError(
      'SOURCE_DATE_EPOCH',
      `'${epoch}' is not a number of seconds`,
      "set it as 'git log -1 --format=%ct' prints it",
    );
  }
  return new Date(Number(epoch) * 1000).toISOString().replace('.000Z', 'Z');
}
