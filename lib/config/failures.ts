/** Gathers the errors of many operators and environments, so that one run reports them all. */
import { formatProblem, OpsynthError, type Problem } from '../base/errors';
import { groupBy, unique, type Path } from '../base/json';
import { listed } from '../base/words';

/** An operator in an environment. A project file with `source` has one, with neither name. */
export interface Owner {
  readonly environment?: string;
  readonly operator?: string;
}

interface Placed extends Owner {
  /** The file and line of a path of its settings. */
  readonly placeOf?: (path: Path) => string;
}

/** Its folder below the output folder, which is also how messages name it. */
export function folderOf({ environment, operator }: Owner): string {
  return [environment, operator].filter(Boolean).join('/');
}

class SeveralErrors extends OpsynthError {
  constructor(public readonly errors: readonly OpsynthError[]) {
    super(errors[0]!.problem.place, errors[0]!.problem.cause, errors[0]!.problem.remedy);
    this.message = errors.map(({ message }) => message).join('\n');
  }
}

/** The place of an error, led by the line of the option that it is about, or else by that of its operator. */
function withLine({ place, option = [] }: Problem, placeOf: (path: Path) => string): string {
  const line = placeOf(option);
  return place.startsWith(line.replace(/\d+$/, '')) ? place : `${line}: ${place}`;
}

export class Failures {
  private readonly found: { owner: Owner; error: OpsynthError; problem: Problem }[] = [];

  public add(owner: Placed, error: unknown): void {
    if (!(error instanceof OpsynthError)) throw error;
    const place = owner.operator && owner.placeOf ? withLine(error.problem, owner.placeOf) : error.problem.place;
    this.found.push({ owner, error, problem: { ...error.problem, place } });
  }

  /** Undefined where the action fails. */
  public attempt<T>(owner: Placed, action: () => T): T | undefined {
    try {
      return action();
    } catch (error) {
      return void this.add(owner, error);
    }
  }

  /** Undefined where the work fails. */
  public settle<T>(owner: Placed, work: Promise<T>): Promise<T | undefined> {
    return work.catch((error: unknown) => void this.add(owner, error));
  }

  /** An error that several environments have is given once. */
  public throwAny(): void {
    const errors = [...groupBy(this.found, ({ problem }) => formatProblem(problem)).values()].map((same) => {
      const { error, problem } = same[0]!;
      const owners = listed(unique(same.map(({ owner }) => folderOf(owner))).filter(Boolean));
      return owners
        ? new OpsynthError({ ...problem, place: `${owners}: ${problem.place}` }, problem.cause, problem.remedy)
        : error;
    });
    if (errors.length > 0) throw errors.length === 1 ? errors[0]! : new SeveralErrors(errors);
  }
}

export function errorsOf(error: OpsynthError): readonly OpsynthError[] {
  return error instanceof SeveralErrors ? error.errors : [error];
}
