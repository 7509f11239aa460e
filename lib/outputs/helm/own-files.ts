/** What a maintainer writes for the chart: templates and README text. */
import { atOption, OpsynthError } from '../../base/errors';
import { matchesGlob } from '../../base/glob';
import type { Warn } from '../../diagnostics/warning';
import type { Files } from '../output';
import type { ChartDraft } from './draft';
import { Section, valuesReadBy } from './values/values';

/** The contents of the files that `outputs.helm` names. */
export interface HelmInputs {
  /** By their path below templates/. */
  readonly templates?: Files;
  /** The files that those templates read, by their path in the chart. */
  readonly files?: Files;
  readonly readme?: string;
  /** The CRD chart that had each CRD's template in the output folder before this build. */
  readonly crdCharts?: ReadonlyMap<string, string>;
  /** Whether a release job is building. */
  readonly isRelease?: boolean;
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
    if (text.includes(`"${helpers.chart}.${helper}"`)) helpers.call(helper);
  }
}

function withoutComments(template: string): string {
  return template.replace(/\{\{-?\s*\/\*[^]*?\*\/\s*-?\}\}/g, '');
}

/** What a template asks `.Files` for, as patterns in which `*` stands for any text. Undefined for a name that is computed. */
export function filesReadBy(template: string): (string | undefined)[] {
  const text = withoutComments(template);
  const calls = text.matchAll(/\.Files\.(?:Get|GetBytes|Glob|Lines)\b\s*(?:\(\s*printf\s+)?(?:["`]([^"`]*)["`])?/g);
  const patterns = [...calls].map(([, name]) => name?.replace(/(?:\*\*\/|[*?]|%\w|\[.*?]|\{.*?})+/g, '*'));
  // A loop over a glob reads each file by a variable.
  return text.includes('.Files.Glob') && patterns.some(Boolean) ? patterns.filter(Boolean) : patterns;
}

/** Helm gives a template no error for a file that the chart lacks, but empty text. */
export function warnOfMissingFiles({ templates = new Map(), files = new Map() }: HelmInputs, warn: Warn): void {
  for (const [path, text] of templates) {
    for (const pattern of new Set(filesReadBy(text))) {
      if (pattern !== undefined && [...files.keys()].some((file) => matchesGlob(file, pattern))) continue;
      warn({
        id: 'helm-file-missing',
        place: `templates/${path}`,
        cause: `this template reads ${pattern === undefined ? 'a file whose name is computed' : `'${pattern}'`}, which is not in the chart, so Helm renders it as empty`,
        remedy: "put it in a folder beside the templates' folder, such as files/, and give its path in quotes",
        stops: pattern !== undefined || files.size === 0,
      });
    }
  }
}

function definedIn(template: string): string[] {
  return [...withoutComments(template).matchAll(/\{\{-?\s*(?:define|block)\s+["`]([^"`]+)/g)].map(([, name]) => name!);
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

/** Adds the maintainer's templates and files to a chart's. The maintainer's notes follow ours. */
export function withOwnFiles(files: Files, { templates = new Map(), files: read = new Map() }: HelmInputs = {}): Files {
  const all = new Map([...files, ...read]);
  const taken = new Set([...files.keys()].map((path) => path.toLowerCase()));
  const generated = [...files].filter(([path]) => templates.size > 0 && !path.startsWith('templates/crds/'));
  const defined = new Set(generated.flatMap(([, text]) => definedIn(text)));
  for (const [name, text] of templates) {
    const path = `templates/${name}`;
    if (name !== 'NOTES.txt' && taken.has(path.toLowerCase())) {
      throw new OpsynthError(
        atOption('outputs', 'helm', 'templates'),
        `the chart has a file ${path} already`,
        'give yours another name',
      );
    }
    // Of two definitions, Helm silently takes one for all the templates.
    const twice = definedIn(text).find((one) => defined.has(one));
    if (twice !== undefined) {
      throw new OpsynthError(
        atOption('outputs', 'helm', 'templates'),
        `${name} defines "${twice}", which the chart has already`,
        'delete the definition, or give it another name',
      );
    }
    all.set(path, name === 'NOTES.txt' ? `${files.get(path)}\n${text}` : text);
  }
  return all;
}
