/** What a maintainer writes for the chart: templates and README text. */
import { atOption, OpsynthError } from '../../base/errors';
import type { Warn } from '../../diagnostics/warning';
import type { Files } from '../output';
import type { ChartDraft } from './draft';
import { Section, valuesReadBy } from './values/values';

/** The contents of the files that `outputs.helm` names. */
export interface HelmInputs {
  /** By their path below templates/. */
  readonly templates?: Files;
  readonly readme?: string;
}

export const KEPT_NAMESPACE = 'templates/kept-namespace.yaml';

/** Helm deletes what a new chart lacks, and refuses what the release does not own. So only the cluster can say which is right. */
export const KEPT_NAMESPACE_TEMPLATE = `{{- /* An earlier chart created the Namespace. Without it here, the upgrade would delete it and all that is in it. */ -}}
{{- if .Release.IsUpgrade }}
{{- with (lookup "v1" "Namespace" "" .Release.Namespace).metadata }}
{{- if eq (get (default dict .annotations) "meta.helm.sh/release-name") $.Release.Name }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .name | quote }}
  labels: {{ toJson .labels }}
  annotations: {{ set .annotations "helm.sh/resource-policy" "keep" | toJson }}
{{- end }}
{{- end }}
{{- end }}
`;

/** Has the chart define the helpers that the templates call. */
export function callHelpers({ helpers }: ChartDraft, templates: Files = new Map()): void {
  const text = [...templates.values()].join('\n');
  for (const helper of ['labels', 'name', 'fullname'] as const) {
    const name = `"${helpers.chart}.${helper}"`;
    if (text.includes(`define ${name}`)) {
      const cause = `a template defines ${name}, which the chart has already`;
      throw new OpsynthError(
        atOption('outputs', 'helm', 'templates'),
        cause,
        'delete the definition, or give it another name',
      );
    }
    if (text.includes(name)) helpers.call(helper);
  }
}

/** The schema refuses a value that is not declared, so a template could never be given it. */
export function warnOfUndeclared({ values }: ChartDraft, templates: Files = new Map(), warn: Warn): void {
  for (const [path, text] of templates) {
    for (const name of new Set(valuesReadBy(text))) {
      const { entry } = values.find(name.split('.'));
      if ((entry && !(entry instanceof Section && entry.idle)) || /^(global|enabled)\b/.test(name)) continue;
      warn({
        id: 'helm-value-undeclared',
        place: `templates/${path}`,
        cause: `this template reads the value '${name}', which the chart does not have`,
        remedy: "declare it in 'outputs.helm.values'",
      });
    }
  }
}

/** Adds the maintainer's templates to a chart's files. The maintainer's notes follow ours. */
export function withTemplates(files: Files, templates: Files = new Map()): Files {
  const all = new Map(files);
  const taken = new Set([...files.keys()].map((path) => path.toLowerCase()));
  for (const [name, text] of templates) {
    const path = `templates/${name}`;
    if (name !== 'NOTES.txt' && taken.has(path.toLowerCase())) {
      throw new OpsynthError(
        atOption('outputs', 'helm', 'templates'),
        `the chart has a file ${path} already`,
        'give yours another name',
      );
    }
    all.set(path, name === 'NOTES.txt' ? `${files.get(path)}\n${text}` : text);
  }
  return all;
}
