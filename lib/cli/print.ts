import { appendFileSync, writeSync } from 'node:fs';
import { codeOf, onFile } from '../base/errors';
import { withoutSecrets } from '../base/redact';
import { sleep } from '../base/text';
import { Report, type ReportOptions } from '../diagnostics/report';

/** Writes all of a text before it returns. False when the reader has gone, as `head` does. */
function write(descriptor: number, text: string): boolean {
  const bytes = Buffer.from(text);
  for (let done = 0; done < bytes.length;) {
    try {
      done += writeSync(descriptor, bytes, done);
    } catch (error) {
      if (['EPIPE', 'EOF', 'ECONNRESET'].includes(codeOf(error) ?? '')) return false;
      if (codeOf(error) !== 'EAGAIN') throw error;
      sleep(1);
    }
  }
  return true;
}

/** Prints a result. False when nobody reads it any more. */
export function print(text: string): boolean {
  return onFile('stdout', () => write(1, text));
}

/** Adds a result to the end of a file. */
export function printTo(file: string, text: string): void {
  onFile(file, () => appendFileSync(file, text));
}

/** Prints a warning, progress or an error. */
export function printError(text: string): void {
  try {
    write(2, withoutSecrets(text));
  } catch {
    // There is nowhere left to say so, and the exit code must still tell how the command went.
  }
}

/** Runs an action, and prints what it reports even if it then fails. A stop gives the exit code 1. */
export async function reporting<T>(action: (report: Report) => T | Promise<T>, options?: ReportOptions): Promise<T> {
  const report = new Report(options);
  try {
    return await action(report);
  } finally {
    printError(report.text());
    if (report.refusal) process.exitCode = 1;
  }
}
