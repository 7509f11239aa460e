/** Passes on the warnings of many operators and environments, each once. */
import { posix } from 'node:path';
import { formatProblem, type Problem } from '../../base/errors';
import { groupBy, unique } from '../../base/json';
import { listed } from '../../base/words';
import { notAccepted, unusedAcceptances, type Acceptance } from '../../diagnostics/accept';
import type { Reporter } from '../../diagnostics/report';

interface Said {
  readonly folder: string;
  readonly warnings: Problem[];
  readonly accept: readonly Acceptance[];
  /** Where an entry of `accept` is written, which is the same for all the operators that it applies to. */
  readonly placeOf: (index: number) => string;
}

export class Warnings {
  private readonly all: Said[] = [];

  constructor(private readonly reporter: Reporter) {}

  public reporterFor(folder: string, accept: readonly Acceptance[] = [], placeOf: Said['placeOf']): Reporter {
    const warnings: Problem[] = [];
    this.all.push({ folder, warnings, accept, placeOf });
    return {
      warn: (warning) => void warnings.push(warning),
      relay: (several) => void warnings.push(...several),
      note: (text) => this.reporter.note(`${folder}: ${text}`),
      detail: (text) => this.reporter.detail(`${folder}: ${text}`),
    };
  }

  /** @param isWhole whether every operator was built, so that an entry of `accept` that none used is known to be unused */
  public passOn(isWhole: boolean): void {
    const open = this.all.flatMap(({ folder, warnings, accept }) =>
      notAccepted(warnings, accept).map((warning) => ({ folder, warning })),
    );
    for (const same of groupBy(open, ({ warning }) => formatProblem(warning)).values()) {
      const { warning } = same[0]!;
      const owners = this.shortened(new Set(same.map(({ folder }) => folder)));
      this.reporter.relay([{ ...warning, place: `${warning.place} (${listed(owners, 3)})` }]);
    }
    const uses = this.all.flatMap(({ warnings, accept, placeOf }) =>
      accept.map((entry, index) => ({ entry, warnings, place: placeOf(index) })),
    );
    for (const same of isWhole ? groupBy(uses, ({ entry, place }) => JSON.stringify([place, entry])).values() : []) {
      const { entry, place } = same[0]!;
      this.reporter.relay(
        unusedAcceptances(
          same.flatMap(({ warnings }) => warnings),
          [entry],
        ).map((warning) => ({ ...warning, place })),
      );
    }
  }

  /** An operator's name stands for its folders in all the environments. */
  private shortened(folders: ReadonlySet<string>): string[] {
    const lacking = new Set(this.all.flatMap(({ folder }) => (folders.has(folder) ? [] : posix.basename(folder))));
    return unique(
      [...folders].map((folder) => (lacking.has(posix.basename(folder)) ? folder : posix.basename(folder))),
    );
  }
}
