/** Reads a project file that has `operators`, and merges the settings of each operator in each environment. */
import { dirname } from 'node:path';
import { OpsynthError } from '../base/errors';
import { at, formatPath, isObject, objectAt, type JsonObject, type Path } from '../base/json';
import { validateAs, type Document } from '../base/validate';
import { didYouMean, listed } from '../base/words';
import { isDnsLabel, toDnsLabel } from '../kube/object/names';
import { checkGitOps, checkGitOpsPatches, requireControllers } from '../outputs/gitops/controllers';
import type { GitOpsOptions } from '../outputs/gitops/options';
import { Failures } from './failures';
import { checkConfig } from './file';
import { mergeAs, mergeLayers, originOf, type Layer } from './layers';
import type { OperatorSettings } from './platform-options';
import type { DisabledOperator, Environment, OperatorConfig, ProjectFile } from './project';

const KEYS = ['apiVersion', 'operators', 'defaults', 'environments', 'gitops', 'pull'];
const ENVIRONMENT_KEYS = ['defaults', 'operators', 'gitops'];

/** Every fault of the file is reported, and not just the first. */
export function readPlatform(value: JsonObject, file: string, document: Document): ProjectFile {
  const failures = new Failures();
  const reader = new Reader(value, document, failures);
  reader.checkKeys([], KEYS);
  const operators = reader.namesAt(['operators'], true);
  const environments = 'environments' in value ? reader.namesAt(['environments'], true) : [undefined];
  const common = [
    { path: [], settings: { pull: reader.typed<object>('PullOptions', ['pull']) } },
    ...reader.layer(['defaults']),
  ];
  const own = new Map(operators.map((name) => [name, reader.layer(['operators', name])]));
  const layered = environments.map((environment) => {
    const path = environment === undefined ? undefined : ['environments', environment];
    const gitops = [['gitops'], ...(path ? [[...path, 'gitops']] : [])];
    if (path) reader.checkKeys(path, ENVIRONMENT_KEYS);
    if (path) reader.checkOperators([...path, 'operators'], operators);
    const defaults = path ? reader.layer([...path, 'defaults']) : [];
    const layersOf = (name: string): Layer[] => [
      ...common,
      ...own.get(name)!,
      ...defaults,
      ...(path ? reader.layer([...path, 'operators', name]) : []),
    ];
    return {
      environment,
      layers: new Map(operators.map((name) => [name, layersOf(name)])),
      gitops: reader.gitOps(gitops),
    };
  });
  failures.throwAny();

  const controllers = layered.flatMap(({ gitops }) => Object.keys(gitops));
  const read = layered.map(({ environment, layers, gitops }): Environment => {
    const all = operators.flatMap((operator) => {
      const placeOf = (path: Path): string =>
        document.placeOf(originOf(path, layers.get(operator)!) ?? ['operators', operator]);
      const owner = { environment, operator, placeOf };
      return (
        failures.attempt(owner, () =>
          readOperator(owner, mergeLayers(layers.get(operator)!, dirname(file)), operators, controllers),
        ) ?? []
      );
    });
    const enabled = all.filter((one) => 'dependsOn' in one);
    return { name: environment, operators: enabled, disabled: all.filter((one) => !('dependsOn' in one)), gitops };
  });
  failures.throwAny();
  return { file, baseDir: dirname(file), environments: read, operatorNames: operators };
}

function readOperator(
  owner: Omit<OperatorConfig, 'settings' | 'dependsOn'>,
  settings: OperatorSettings,
  operators: readonly string[],
  controllers: readonly string[],
): OperatorConfig | DisabledOperator {
  const { enabled = true, dependsOn = [], gitops = {}, ...rest } = settings;
  const placeOf = (path: Path): string => owner.placeOf(['gitops', ...path]);
  checkGitOpsPatches(gitops, placeOf);
  requireControllers(gitops, controllers, placeOf);
  for (const [index, name] of dependsOn.entries()) {
    if (!operators.includes(name)) throw noSuchOperator(owner.placeOf(['dependsOn', index]), name, operators);
  }
  if (!enabled) return { ...owner, settings };
  // What stands in 'defaults' is said of the operator that it names, too.
  return {
    ...owner,
    settings: checkConfig(rest, owner),
    dependsOn: dependsOn.filter((name) => name !== owner.operator),
    gitops,
  };
}

function noSuchOperator(place: string, name: string, operators: readonly string[]): OpsynthError {
  const remedy = didYouMean(name, operators) ?? `name one of ${listed(operators, 20)}`;
  return new OpsynthError(place, `there is no operator '${name}' under 'operators'`, remedy);
}

/** Checks the parts of the file one by one, so that a fault in one does not hide those in the others. */
class Reader {
  constructor(
    private readonly value: JsonObject,
    private readonly document: Document,
    private readonly failures: Failures,
  ) {}

  public typed<T>(type: string, path: Path): T | undefined {
    const given = at(this.value, ...path);
    return given === undefined
      ? undefined
      : (this.failures.attempt({}, () => validateAs(type, given, this.document, path)) as T);
  }

  public layer(path: Path): Layer[] {
    const settings = this.typed<OperatorSettings>('OperatorSettings', path);
    return settings ? [{ path, settings }] : [];
  }

  public gitOps(paths: readonly Path[]): GitOpsOptions {
    const gitops = paths
      .map((path) => this.typed<JsonObject>('GitOpsOptions', path) ?? {})
      .reduce((base, over) => mergeAs('GitOpsOptions', base, over));
    const placeOf = (inner: Path): string =>
      this.document.placeOf([
        ...(paths.findLast((path) => at(this.value, ...path, inner[0]!) !== undefined) ?? []),
        ...inner,
      ]);
    this.failures.attempt({}, () => checkGitOps(gitops, placeOf));
    return gitops;
  }

  public checkKeys(path: Path, known: readonly string[]): void {
    for (const key of this.keysAt(path).filter((one) => !known.includes(one))) {
      const remedy =
        key === 'source' && path.length === 0
          ? "move it under one of 'operators'"
          : (didYouMean(key, known) ??
            `use one of ${listed(known)}; a setting for every operator goes under 'defaults'`);
      this.fail([...path, key], `unknown key '${formatPath([...path, key])}'`, remedy);
    }
  }

  /** An empty list of operators or environments would delete every folder, which nobody means by leaving it blank. */
  public namesAt(path: Path, required = false): string[] {
    const names = this.keysAt(path);
    if (required && names.length === 0) {
      this.fail(path, `'${formatPath(path)}' is empty`, 'give at least one, by its name');
    }
    for (const name of names) {
      if (!isDnsLabel(name)) {
        this.fail(
          [...path, name],
          `'${name}' cannot name a folder and a Kubernetes object`,
          `use a DNS label, such as '${toDnsLabel(name) || 'one'}'`,
        );
      } else if (path.at(-1) === 'operators' && at(this.value, ...path, name) === null) {
        this.fail(
          [...path, name],
          `'${formatPath([...path, name])}' is empty`,
          "give its settings, or write 'enabled: false' to uninstall it",
        );
      }
    }
    return names;
  }

  public checkOperators(path: Path, operators: readonly string[]): void {
    for (const name of this.namesAt(path).filter((one) => !operators.includes(one))) {
      this.failures.add({}, noSuchOperator(this.document.placeOf([...path, name]), name, operators));
    }
  }

  private keysAt(path: Path): string[] {
    const given = at(this.value, ...path);
    if (given != null && !isObject(given)) {
      this.fail(path, `'${formatPath(path)}' is not a mapping`, "write 'name: settings' lines");
    }
    return Object.keys(objectAt(this.value, ...path) ?? {});
  }

  private fail(path: Path, cause: string, remedy: string): void {
    this.failures.add({}, new OpsynthError(this.document.placeOf(path), cause, remedy));
  }
}
