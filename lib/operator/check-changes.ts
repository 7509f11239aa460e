/** What a schema cannot say about `labels`, `exclude`, `patches` and pull secrets. */
import { OpsynthError } from '../base/errors';
import { formatPath, type Path } from '../base/json';
import { isDnsSubdomain, isLabelKey, isLabelValue } from '../kube/names';
import { parseSelector } from '../kube/selectors';
import type { Target } from './change-options';
import type { OperatorOptions } from './options';
import type { Document } from './validate';

export function checkChanges(
  { labels = {}, exclude = [], patches = [], images }: OperatorOptions,
  document: Document,
): void {
  const fail = (path: Path, cause: string, remedy: string): OpsynthError =>
    new OpsynthError(document.placeOf(path), `'${formatPath(path)}' ${cause}`, remedy);
  const checkTarget = (target: Target, path: Path): void => {
    if (!Object.values(target).some((value) => typeof value === 'string')) {
      throw fail(path, 'does not say which objects it is for', "give a 'kind', a 'name' or both; '*' matches any text");
    }
    if (!parseSelector(target.labelSelector ?? '')) {
      throw fail(
        [...path, 'labelSelector'],
        'is not a label selector',
        "write it as for 'kubectl get -l', such as 'app=agent,tier in (a,b)'",
      );
    }
  };
  for (const [key, value] of Object.entries(labels)) {
    const form = "at most 63 letters, digits, '-', '_' and '.', which start and end with a letter or digit";
    if (!isLabelKey(key)) {
      throw fail(
        ['labels', key],
        "is not a valid label's key",
        `use ${form}, after an optional prefix such as 'example.com/'`,
      );
    }
    if (!isLabelValue(value)) {
      throw fail(['labels', key], `is '${value}', which is not a valid label's value`, `use ${form}`);
    }
  }
  exclude.forEach((target, index) => checkTarget(target, ['exclude', index]));
  for (const [index, { target, patch, path }] of patches.entries()) {
    if ((patch === undefined) === (path === undefined)) {
      throw fail(
        ['patches', index],
        `has ${path === undefined ? "neither 'patch' nor" : "both 'patch' and"} 'path'`,
        'give one of them',
      );
    }
    if (target) checkTarget(target, ['patches', index, 'target']);
  }
  for (const [index, name] of (images?.pullSecrets ?? []).entries()) {
    if (isDnsSubdomain(name)) continue;
    throw fail(
      ['images', 'pullSecrets', index],
      'is not the name of a Secret',
      "give the name alone, in lowercase letters, digits, '-' and '.'",
    );
  }
}
