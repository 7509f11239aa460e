import { formatProblem, type Problem } from '../base/errors';
import { printable } from '../base/printable';
import type { Warn } from './warning';

/** Where an output says what the user should know. */
export interface Reporter {
  readonly warn: Warn;
  /** For what is no problem: a size budget, how to install. */
  readonly note: (text: string) => void;
}

/** Collects what a run has to tell the user. */
export class Report implements Reporter {
  private readonly problems = new Map<string, Problem>();
  private readonly notes: string[] = [];

  public readonly warn = (problem: Problem): void => void this.problems.set(formatProblem(problem), problem);

  public readonly note = (text: string): void => void this.notes.push(text);

  public get warnings(): Problem[] {
    return [...this.problems.values()];
  }

  /** A line for each warning, where those that differ only in their place share one, and then the notes. */
  public text(): string {
    const places = new Map<string, string[]>();
    for (const { place, cause, remedy } of this.problems.values()) {
      const message = `${cause}; ${remedy}`;
      if (!places.has(message)) places.set(message, []);
      places.get(message)!.push(place);
    }
    const warnings = [...places].map(([message, all]) => printable(`warning: ${all.join(', ')}: ${message}`));
    return [...warnings, ...this.notes.flatMap((note) => note.split('\n').map(printable))]
      .map((line) => `${line}\n`)
      .join('');
  }
}
