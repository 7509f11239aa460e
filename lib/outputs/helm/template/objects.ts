/** One template file for each object: what surrounds it, and what its name is. */
import { at, canonicalJson, equal, objectAt, unique, type JsonObject } from '../../../base/json';
import { groupKindOf, isCrd, isKind, nameOf, type Manifest } from '../../../kube/object/manifest';
import { fitName } from '../../../kube/object/names';
import { isBinding, isRole } from '../../../kube/rbac/rules';
import { resourceOfCrd } from '../../../kube/schema/resources';
import type { ChartDraft, DraftForm, ObjectDraft } from '../draft';
import { COMMON_ANNOTATIONS, COMMON_LABELS, commonEntries, extendMap } from '../values/fields';
import { CHART_LABEL } from './helpers';
import { quoted, RELEASE_NAMESPACE, type Marks } from './marks';
import { mergeForms, scopeTest } from './merge';
import { Action, Block, joinTests, REST, Spread, writeTemplate } from './tree';

const OWNER_LABELS = ['app.kubernetes.io/instance', 'app.kubernetes.io/managed-by', 'helm.sh/chart'] as const;

/** The source's own labels stay, since something may select by them. */
function addMetadata(chart: ChartDraft, { metadata }: Manifest, { annotations, labels }: ObjectDraft): void {
  const own = objectAt(metadata, 'labels') ?? {};
  const [instance, manager, version] = OWNER_LABELS;
  const ours: JsonObject = OWNER_LABELS.some((key) => Object.hasOwn(own, key))
    ? {
        [instance]: new Action('.Release.Name | quote'),
        [manager]: new Action('.Release.Service'),
        [version]: new Action(`${CHART_LABEL} | quote`),
      }
    : { [REST]: new Spread(new Block(chart.helpers.call('labels'))) };
  const keys = unique([...OWNER_LABELS, ...Object.keys(own)]);
  const added = labels
    ? `(mergeOverwrite (dict) (default dict ${COMMON_LABELS}) (default dict ${labels}))`
    : COMMON_LABELS;
  (metadata as JsonObject).labels = { ...ours, ...own, ...commonEntries(chart, added, keys) };
  extendMap(chart, [metadata], 'annotations', { extra: annotations, common: COMMON_ANNOTATIONS });
}

export function templateOf(chart: ChartDraft, draft: ObjectDraft): string {
  const { forms, conditions, prelude } = draft;
  const { marks, installs } = chart;
  for (const { tree } of forms) addMetadata(chart, tree, draft);
  const write = (part: (form: DraftForm) => unknown): string =>
    writeTemplate(
      mergeForms(forms.filter(part).map((form) => ({ scope: form.install.scope, value: part(form) }))) as JsonObject,
      marks,
    );
  // These actions trim no space: a text block before them needs its last newline.
  const defines = unique(forms.flatMap((form) => Object.keys(form.defines))).map(
    (name) => `{{ define ${quoted(name)} }}\n${write((form) => at(form.defines, name))}{{ end }}\n`,
  );
  const scopes = forms.map(({ install }) => install.scope);
  const tests = [
    ...(forms.length < installs.length
      ? [
          scopeTest(
            scopes,
            installs.map(({ scope }) => scope),
          ),
        ]
      : []),
    ...conditions,
  ];
  const body = prelude.map((action) => `{{- ${action} }}\n`).join('') + write(({ tree }) => tree);
  return [tests.length > 0 ? `{{- if ${joinTests('and', tests)} }}\n${body}{{- end }}\n` : body, ...defines].join('\n');
}

/**
 * `helm -n` may name a namespace that the operator has objects in anyway, such as a watched one. Where two objects would then
 * be one, the release's own is kept if it does the same job; if not, the install is refused.
 */
export function guardAgainstNameClashes({ marks }: ChartDraft, drafts: readonly ObjectDraft[]): void {
  const nameKey = (object: Manifest): string => `${groupKindOf(object)}/${object.metadata.name}`;
  const jobKey = (object: Manifest): string =>
    canonicalJson({
      ...object,
      metadata: undefined,
      roleRef: at(object, 'roleRef', 'kind') === 'Role' ? 'Role' : object.roleRef,
    });
  const own = drafts.filter(({ object }) => object.metadata.namespace === marks.namespace);
  const named = new Map(own.map((draft) => [nameKey(draft.object), draft]));
  let jobs: Set<string> | undefined;
  for (const draft of drafts) {
    const { object } = draft;
    const { name, namespace } = object.metadata;
    if (isKind(object, 'Namespace')) draft.conditions.push(`ne ${RELEASE_NAMESPACE} ${marks.expression(name)}`);
    const twin = namespace && namespace !== marks.namespace ? named.get(nameKey(object)) : undefined;
    const both = twin ? draft.forms.filter(({ install }) => twin.forms.some((form) => form.install === install)) : [];
    if (both.length === 0) continue;
    jobs ??= new Set(own.flatMap(({ forms }) => forms.map(({ source }) => jobKey(source))));
    const scoped =
      both.length < draft.forms.length
        ? scopeTest(
            both.map(({ install }) => install.scope),
            draft.forms.map(({ install }) => install.scope),
          )
        : undefined;
    const here = `${RELEASE_NAMESPACE} ${marks.expression(namespace!)}`;
    const placed = (form: DraftForm): string => jobKey(form.source).replaceAll(marks.namespace, namespace!);
    const clashes = (form: DraftForm): boolean =>
      twin!.forms.some((other) => other.install === form.install && placed(other) === placed(form));
    if (both.every((form) => jobs!.has(jobKey(form.source)) || clashes(form))) {
      draft.conditions.push(scoped ? `not (and (${scoped}) (eq ${here}))` : `ne ${here}`);
    } else {
      const message = quoted(
        marks.shown(
          `${nameOf(object)} would collide with the operator's own ${object.kind} of that name; install into another namespace`,
        ),
      );
      draft.prelude.push(`if ${scoped ? `and (${scoped}) (eq ${here})` : `eq ${here}`} }}{{ fail ${message} }}{{ end`);
    }
  }
}

/** Gives each object a path below templates/. Names that differ only in case or punctuation get a number. */
export function fileNamer(marks: Marks): (object: Manifest) => string {
  const counts = new Map<string, number>();
  return (object) => {
    const { name, namespace } = object.metadata;
    const elsewhere = namespace && namespace !== marks.namespace ? `-in-${namespace}` : '';
    const words = (text: string): string =>
      fitName(
        marks
          .shown(text)
          .toLowerCase()
          .replace(/[^a-z0-9.]+/g, '-')
          .replace(/^[-.]+|[-.]+$/g, '') || 'object',
        100,
      );
    // A CRD's group comes first, so that Helm stores a group's CRDs together.
    const stem = isCrd(object)
      ? `crds/${words(resourceOfCrd(object).group)}_${words(name.split('.')[0]!)}`
      : `${isRole(object) || isBinding(object) ? 'rbac/' : ''}${words(`${object.kind}-${name}${elsewhere}`)}`;
    counts.set(stem, (counts.get(stem) ?? 0) + 1);
    return `templates/${stem}${counts.get(stem) === 1 ? '' : `_${counts.get(stem)}`}.yaml`;
  };
}

/** Whether the scope makes any difference to these objects. */
export function dependsOnScope({ installs }: ChartDraft, drafts: readonly ObjectDraft[]): boolean {
  return drafts.some(
    ({ object, forms }) => forms.length < installs.length || forms.some(({ source }) => !equal(source, object)),
  );
}
