/**
 * The size of the Secret in which Helm stores a release: JSON, gzipped at level 9, in base64. The JSON holds each file of the
 * chart in base64, and the rendered objects as text, so a template counts twice.
 */
import { deflatedSize } from '../../../base/deflate';
import { compareText, type JsonObject } from '../../../base/json';
import type { Manifest } from '../../../kube/object/manifest';
import { yamlOf, type Files } from '../../output';

export const MOST_SECRET_BYTES = 1024 * 1024;
/** Helm refuses to load a chart with a larger file. */
export const MOST_FILE_BYTES = 5 * 1024 * 1024;

export function kibibytes(bytes: number): string {
  return `${Math.ceil(bytes / 1024)} KiB`;
}

/** One object's file. */
export interface Template {
  readonly path: string;
  readonly text: string;
  /** What default values make of it, if anything. */
  readonly rendered?: Manifest;
}

/** A chart's files, in the parts that decide the size of its release. */
export interface ChartFiles {
  readonly metadata: JsonObject;
  readonly values: JsonObject;
  /** All but the objects' templates. */
  readonly files: Files;
  readonly templates: readonly Template[];
  /** What each template must start with. */
  readonly preamble: string;
}

/** How far back deflate looks. */
const WINDOW = 32 * 1024;
/** Level 6 takes a third of the time of level 9, whose result on CRDs is about this much of it. */
const LEVEL_9_SHARE = 0.98;
/** Below this many characters of CRDs, level 9 is quick enough. */
const EXACT_BELOW = 512 * 1024;
/** What a release holds beside the chart: its name, times and status. */
const ENVELOPE =
  '{"name":"release","info":{"first_deployed":"2026-01-31T12:34:56.123456789Z","last_deployed":"2026-01-31T12:34:56.123456789Z",' +
  '"deleted":"","description":"ChartInstall complete","status":"deployed"},"chart":{"lock":null},"version":1,"namespace":"default"}';

/** As Helm 4 stores it. Helm 3 has no time. */
function storedFile(name: string, text: string): string {
  return `{"name":"${name}","modtime":"2026-01-31T12:34:56.123456789Z","data":"${Buffer.from(text).toString('base64')}"},`;
}

function storedObject({ path, rendered }: Template): string {
  if (!rendered) return '';
  const labels =
    '    app.kubernetes.io/instance: "release"\n    app.kubernetes.io/managed-by: Helm\n    helm.sh/chart: "chart-1.0.0"\n';
  const json = JSON.stringify(`---\n# Source: chart/${path}\n${labels}${yamlOf(rendered)}`);
  return json.slice(1, -1).replace(/[<>&]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`);
}

function inBase64(bytes: number): number {
  return Math.ceil((bytes * 4) / 3);
}

/** The bytes of the Secret of a chart with these CRDs. Large ones are not compressed again: `bytes` stands for them. */
export function releaseBytes(
  { metadata, values, files, templates }: ChartFiles,
  crds: { templates: readonly Template[]; bytes: number },
): number {
  const isExact = crds.templates.reduce((sum, { text }) => sum + text.length, 0) < EXACT_BELOW;
  const byPath = [...templates, ...(isExact ? crds.templates : [])].sort((a, b) => compareText(a.path, b.path));
  const byKind = byPath.toSorted((a, b) => compareText(a.rendered?.kind ?? '', b.rendered?.kind ?? ''));
  const others = (inTemplates: boolean): string[] =>
    [...files]
      .filter(
        ([path]) => path !== 'Chart.yaml' && path !== 'values.yaml' && path.startsWith('templates/') === inTemplates,
      )
      .map(([path, text]) => storedFile(path, text));
  // The lines that default values print come before the first condition.
  const notes = files.get('templates/NOTES.txt')?.split('{{- if')[0];
  const json = [
    ENVELOPE,
    JSON.stringify([notes, metadata]),
    ...others(true),
    ...byPath.map(({ path, text }) => storedFile(path, text)),
    JSON.stringify(values),
    ...others(false),
    ...byKind.map(storedObject),
  ];
  return inBase64(deflatedSize(Buffer.from(json.join('')), { level: 9 })) + (isExact ? 0 : crds.bytes);
}

/** The bytes that each run of templates adds to a Secret, where it follows the run before it. Each is compressed once. */
export function addedBytes(runs: readonly (readonly Template[])[]): number[] {
  const streams = [({ path, text }: Template): string => storedFile(path, text), storedObject].map((store) => {
    let dictionary: Buffer | undefined;
    return runs.map((run) => {
      const bytes = Buffer.from(run.map(store).join(''));
      const length = deflatedSize(bytes, { level: 6, ...(dictionary && { dictionary }) });
      dictionary =
        bytes.length < WINDOW && dictionary
          ? Buffer.concat([dictionary, bytes]).subarray(-WINDOW)
          : bytes.subarray(-WINDOW);
      return length;
    });
  });
  return runs.map((_run, index) => inBase64((streams[0]![index]! + streams[1]![index]!) * LEVEL_9_SHARE));
}
