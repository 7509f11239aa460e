import { formatProblem, redacted, type Problem } from '../base/errors';
import { printable } from '../base/printable';
import { withoutPasswords } from '../base/redact';
import { listed } from '../base/words';
import { notAccepted, unusedAcceptances, type Acceptance } from './accept';
import type { Warn } from './warning';

/** Where an output says what the user should know. */
export interface Reporter {
  readonly warn: Warn;
  /** Passes on the warnings of a source or an operator, which may include a caller's own. */
  readonly relay: (warnings: readonly Problem[]) => void;
  /** For what is no problem, but must be seen: a change to the lock file. */
  readonly note: (text: string) => void;
  /** For what only `--verbose` shows: a size budget, how to install. */
  readonly detail: (text: string) => void;
}

/** Collects what a run has to tell the user. */
export class Report implements Reporter {
  private readonly problems = new Map<string, Problem>();
  private readonly notes: string[] = [];
  private accepted: readonly Acceptance[] = [];

  constructor(private readonly verbose = false) {}

  public readonly warn: Warn = (warning) => this.relay([warning]);

  public readonly relay = (warnings: readonly Problem[]): void => {
    for (const warning of warnings.map(redacted)) this.problems.set(formatProblem(warning), warning);
  };

  public readonly note = (text: string): void => void this.notes.push(withoutPasswords(text));

  public readonly detail = (text: string): void => void (this.verbose && this.note(text));

  /** Runs a whole build. The warnings that `entries` match are left out, and entries that match none are reported. */
  public accepting<T>(entries: readonly Acceptance[] = [], build: () => T): T {
    this.accepted = entries;
    const result = build();
    unusedAcceptances([...this.problems.values()], entries).forEach(this.warn);
    return result;
  }

  /** Those that are not accepted. */
  public get warnings(): Problem[] {
    return notAccepted([...this.problems.values()], this.accepted);
  }

  /** A line for each warning, where those that differ only in their place share one, and then the notes. */
  public text(): string {
    const places = new Map<string, string[]>();
    for (const { place, cause, remedy, id } of this.warnings) {
      const message = `${cause}; ${remedy}${id === undefined ? '' : ` [${id}]`}`;
      if (!places.has(message)) places.set(message, []);
      places.get(message)!.push(place);
    }
    const most = this.verbose ? Infinity : undefined;
    const warnings = [...places].map(([message, all]) => printable(`warning: ${listed(all, most)}: ${message}`));
    return [...warnings, ...this.notes.flatMap((note) => note.split('\n').map(printable))]
      .map((line) => `${line}\n`)
      .join('');
  }
}

/** Why `--strict` fails a build. */
export function strictCause({ length }: readonly Problem[]): string {
  return length === 1 ? '1 warning is not accepted' : `${length} warnings are not accepted`;
}

export const STRICT_REMEDY = "fix what is warned of, or list it under 'accept' with a reason";
