/** Names what a live Helm would create and the output lacks: on an upgrade, or in a cluster that has further APIs. */
import { posix } from 'node:path';
import { canonicalJson, clone, isObject, unique } from '../../base/json';
import { listed } from '../../base/words';
import type { Warning } from '../../diagnostics/warning';
import { groupOf, identityOf, isCrd, type Manifest } from '../../kube/object/manifest';
import { INVENTED, INVENTED_CERTIFICATE } from '../../operator/checks/invented';
import { withHooksSettled } from '../hooks';

/** The chart's objects in another situation. Undefined where it does not render there. */
type Otherwise = readonly Manifest[] | undefined;

/** `helm template --is-upgrade` still says that the revision is the first. */
export function atSecondRevision(template: Buffer): Buffer {
  if (!template.includes('.Release.Revision')) return template;
  return Buffer.from(template.toString('latin1').replace(/(?<![$\w.)])[$\w.]*\.Release\.Revision\b/g, '2'), 'latin1');
}

export function upgradeWarning(objects: readonly Manifest[], upgraded: Otherwise, files: readonly string[]): Warning[] {
  const difference = upgraded ? describe(compare(objects, upgraded)) : unknownIn(files);
  if (!difference) return [];
  return [
    {
      id: 'chart-upgrade-differs',
      place: files[0]!,
      cause: `the output is that of a first install, and 'helm upgrade' ${difference}`,
      remedy: 'if your upgrades need that, such as a migration, add it as a source of its own or with a patch',
    },
  ];
}

export function apiWarning(
  objects: readonly Manifest[],
  served: Otherwise,
  absent: readonly string[],
  files: readonly string[],
): Warning[] {
  const { added, changed } = compare(objects, served ?? objects);
  // Very many charts adapt their pods to OpenShift, whose users know that they must say so.
  const adapts = absent.some((api) => api.includes('.openshift.io/'));
  const difference = served ? describe({ added, changed: adapts ? [] : changed }) : unknownIn(files);
  if (!difference) return [];
  const used = absent.filter((api) => added.some((object) => groupOf(object) === groupOf({ apiVersion: api })));
  return [
    {
      id: 'chart-api-absent',
      place: files[0]!,
      cause: `the chart asks for ${listed(used.length > 0 ? used : absent)}, which no source here defines, and in a cluster that has it Helm ${difference}`,
      remedy: "if yours has it, list it under the source's 'apiVersions'",
    },
  ];
}

/** A helper that refuses to render is a check, such as that a password is given again. Any other file may hold an object. */
function unknownIn(files: readonly string[]): string {
  return files.every((file) => posix.basename(file).startsWith('_')) ? '' : 'may give other objects';
}

function describe({ added, changed }: Record<'added' | 'changed', readonly Manifest[]>): string {
  const say = (verb: string, objects: readonly Manifest[]): string[] =>
    objects.length > 0
      ? [`would ${verb} ${listed(unique(objects.map((one) => `${one.kind}/${one.metadata.name}`)), 4)}`]
      : [];
  return [...say('also create', added), ...say('change', changed)].join(', and ');
}

/** What the chart makes up differs in any case, so it does not count. */
function compare(objects: readonly Manifest[], others: readonly Manifest[]): Record<'added' | 'changed', Manifest[]> {
  const [ours, theirs] = [objects, others].map((all) => withHooksSettled(all, () => {}).filter((one) => !isCrd(one)));
  const contents = new Map(ours!.map((object) => [identityOf(object), contentOf(object)]));
  const renamed = ours!.filter(({ metadata }) => metadata.name.includes(INVENTED)).map(({ kind }) => kind);
  const crds = new Set(objects.filter(isCrd).map(identityOf));
  return {
    added: [
      ...others.filter((one) => isCrd(one) && !crds.has(identityOf(one))),
      ...theirs!.filter((one) => !contents.has(identityOf(one)) && !renamed.includes(one.kind)),
    ],
    changed: theirs!.filter((one) => {
      const content = contents.get(identityOf(one));
      return (
        content &&
        content !== contentOf(one) &&
        ![INVENTED, INVENTED_CERTIFICATE].some((mark) => content.includes(mark))
      );
    }),
  };
}

/** Without labels and annotations, where charts put checksums and the revision. */
function contentOf(object: Manifest): string {
  const strip = (value: unknown): void => {
    if (isObject(value)) delete value.metadata;
    if (typeof value === 'object' && value) Object.values(value).forEach(strip);
  };
  const copy = clone(object);
  strip(copy);
  return canonicalJson(copy);
}
