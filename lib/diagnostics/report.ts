/** Collects what a run has to tell the user: each warning once, without those that are accepted. */
import { posix } from 'node:path';
import { formatProblem, redacted, type Problem } from '../base/errors';
import { groupBy, unique, type Path } from '../base/json';
import { printable } from '../base/printable';
import { withoutSecrets } from '../base/redact';
import { listed } from '../base/words';
import { acceptancesFor, notAccepted, unusedAcceptances, type Acceptance } from './accept';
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

export interface ReportOptions {
  readonly verbose?: boolean;
  /** Whether the run writes or prints an operator, so that a stop blocks it. Other runs show a stop as a warning. */
  readonly blocks?: boolean;
  /** Whether every warning blocks. */
  readonly strict?: boolean;
  /** The ids of warnings that are accepted in every folder. */
  readonly accept?: readonly string[];
}

/** The warnings of one output folder. */
interface Folder {
  readonly warnings: Problem[];
  accept: readonly Acceptance[];
  /** Where a setting is written. An entry of `accept` has one place for all the operators that it applies to. */
  placeOf?: (path: Path) => string;
}

export class Report implements Reporter {
  /** By their paths below the output folder. '' has the warnings of the run itself, and of an operator that is alone. */
  private readonly folders = new Map<string, Folder>();
  private readonly notes: string[] = [];

  constructor(private readonly options: ReportOptions = {}) {}

  public readonly warn: Warn = (warning) => this.relay([warning]);

  public readonly relay = (warnings: readonly Problem[]): void => this.add('', warnings);

  public readonly note = (text: string): void => void this.notes.push(withoutSecrets(text));

  public readonly detail = (text: string): void => void (this.options.verbose && this.note(text));

  /** Where the operator of one folder reports, with the warnings that it accepts. */
  public forFolder(folder: string, accept: readonly Acceptance[] = [], placeOf?: Folder['placeOf']): Reporter {
    Object.assign(this.folder(folder), { accept, placeOf });
    const named = (text: string): string => (folder ? `${folder}: ${text}` : text);
    return {
      warn: (warning) => this.add(folder, [warning]),
      relay: (warnings) => this.add(folder, warnings),
      note: (text) => this.note(named(text)),
      detail: (text) => this.detail(named(text)),
    };
  }

  /** Call it once every operator is built: an entry of `accept` that none of them has used is then known to be unused. */
  public warnOfUnusedAcceptances(): void {
    const uses = [...this.folders.values()].flatMap(({ warnings, accept, placeOf }) =>
      accept.map((entry, index) => ({ entry, warnings, place: placeOf?.(['accept', index]) ?? `accept[${index}]` })),
    );
    for (const same of groupBy(uses, ({ entry, place }) => JSON.stringify([place, entry])).values()) {
      const { entry, place } = same[0]!;
      const said = same.flatMap(({ warnings }) => warnings);
      this.relay(unusedAcceptances(said, [entry]).map((warning) => ({ ...warning, place })));
    }
  }

  /** Those that are not accepted. One that several folders have is given once, and its place names them. */
  public get warnings(): Problem[] {
    return this.open().map(({ warning, owners }) =>
      owners ? { ...warning, place: `${warning.place} (${owners})` } : warning,
    );
  }

  /** Why nothing may be written: there is a stop or, in a strict run, any warning that is not accepted. */
  public get refusal(): { cause: string; remedy: string } | undefined {
    const { length } = this.warnings.filter((warning) => this.options.strict || this.isStop(warning));
    const what = this.options.strict ? 'warning' : 'stop';
    const cause = length === 1 ? `1 ${what} is not accepted` : `${length} ${what}s are not accepted`;
    return length > 0 ? { cause, remedy: "fix what is warned of, or list it under 'accept' with a reason" } : undefined;
  }

  /**
   * A line for each warning, where those that differ only in their place share one; then how to accept the stops; then the notes.
   * @param install tells these warnings from those that an app prints for its other installs
   */
  public text(install?: string): string {
    const message = ({ cause, remedy, id }: Problem): string =>
      `${cause}; ${remedy}${id === undefined ? '' : ` [${id}]`}`;
    const most = this.options.verbose ? Infinity : undefined;
    const sorted = this.warnings.toSorted((a, b) => Number(this.isStop(a)) - Number(this.isStop(b)));
    const warnings = [...groupBy(sorted, message)].map(([text, same]) => {
      const places = listed(
        same.map(({ place }) => place),
        most,
      );
      return `${same.some((one) => this.isStop(one)) ? 'stop' : 'warning'}: ${places}${install ? ` (in ${install})` : ''}: ${text}`;
    });
    const entries = acceptancesFor(this.open().flatMap(({ warning }) => (this.isStop(warning) ? warning : [])));
    const howTo =
      entries.length > 0
        ? [
            "To go on all the same, add this to the operator's settings:",
            '  accept: [',
            ...entries.map((entry) => `    ${entry},`),
            '  ]',
          ]
        : [];
    return [...warnings, ...howTo, ...this.notes.flatMap((note) => note.split('\n'))]
      .map((line) => `${printable(line)}\n`)
      .join('');
  }

  private isStop({ stops }: Problem): boolean {
    return Boolean(this.options.blocks && stops);
  }

  private open(): { warning: Problem; owners: string }[] {
    const everywhere = (this.options.accept ?? []).map((rule) => ({ rule, reason: '' }));
    const open = [...this.folders].flatMap(([folder, { warnings, accept }]) =>
      notAccepted(warnings, [...accept, ...everywhere]).map((warning) => ({ folder, warning })),
    );
    return [...groupBy(open, ({ warning }) => formatProblem(warning)).values()].map((same) => {
      const { warning } = same[0]!;
      const owners = listed(this.shortened(new Set(same.map(({ folder }) => folder))), 3);
      return { warning, owners };
    });
  }

  private folder(path: string): Folder {
    if (!this.folders.has(path)) this.folders.set(path, { warnings: [], accept: [] });
    return this.folders.get(path)!;
  }

  private add(folder: string, warnings: readonly Problem[]): void {
    for (const warning of warnings) this.folder(folder).warnings.push(redacted(warning));
  }

  /** An operator's name stands for its folders in all the environments. */
  private shortened(folders: ReadonlySet<string>): string[] {
    const lacking = new Set([...this.folders.keys()].flatMap((one) => (folders.has(one) ? [] : posix.basename(one))));
    const names = [...folders].map((folder) => (lacking.has(posix.basename(folder)) ? folder : posix.basename(folder)));
    return unique(names).filter(Boolean);
  }
}
