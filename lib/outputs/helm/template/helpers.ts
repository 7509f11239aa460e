/** templates/_helpers.tpl. Each name starts with the chart's, since a chart and its subcharts share one set of them. */

/** The chart's name and version, as a label's value. */
export const CHART_LABEL = 'printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-._"';

const HELPERS = {
  labels: String.raw`{{/* The labels that name an object's owner. They are never put on pods or in selectors. */}}
{{- define "CHART.labels" -}}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ ${CHART_LABEL} | quote }}
{{- end }}`,

  name: String.raw`{{/* The chart's name, as 'helm create' has it. */}}
{{- define "CHART.name" -}}
{{- default .Chart.Name .Values.nameOverride | trunc 63 | trimSuffix "-" }}
{{- end }}`,

  fullname: String.raw`{{/* The release's name and the chart's, as 'helm create' joins them. */}}
{{- define "CHART.fullname" -}}
{{- $name := default .Chart.Name .Values.nameOverride }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- default $joined .Values.fullnameOverride | trunc 63 | trimSuffix "-" }}
{{- end }}`,

  common: String.raw`{{/* The common labels or annotations whose keys an object does not have already. */}}
{{- define "CHART.common" -}}
{{- $rest := dict }}
{{- range $key, $value := .common }}
{{- if not (or (has $key $.own) (hasKey (default dict $.extra) $key)) }}{{ $_ := set $rest $key $value }}{{ end }}
{{- end }}
{{- include "CHART.textMap" $rest }}
{{- end }}`,

  override: String.raw`{{/* Sets one value as a values file would: a mapping is merged, and null removes a key. */}}
{{- define "CHART.override" -}}
{{- if kindIs "invalid" .value }}{{ $_ := unset .into .key }}
{{- else if and (kindIs "map" .value) (kindIs "map" (get .into .key)) }}
{{- range $key, $value := .value }}{{ include "CHART.override" (dict "into" (get $.into $.key) "key" $key "value" $value) }}{{ end }}
{{- else }}{{ $_ := set .into .key .value }}{{ end }}
{{- end }}`,

  strategy: String.raw`{{/* An update strategy. Kubernetes refuses the settings of a rolling update beside any other type. */}}
{{- define "CHART.strategy" -}}
{{- if eq (default "RollingUpdate" .type) "RollingUpdate" }}{{ include "CHART.toYaml" . }}
{{- else }}{{ include "CHART.toYaml" (omit . "rollingUpdate") }}{{ end }}
{{- end }}`,

  adminObjects: String.raw`{{/* Not empty when the release holds the objects that only a cluster's administrator can apply. */}}
{{- define "CHART.adminObjects" -}}
{{- if eq (toString .Values.adminObjects) "auto" }}
{{- if .Values.crds.enabled }}true{{ end }}
{{- else if .Values.adminObjects }}true{{ end }}
{{- end }}`,

  bindingName: String.raw`{{/* From a binding's kind, namespace, name and role: its name, or another while the cluster has it with another role. */}}
{{- define "CHART.bindingName" -}}
{{- index . 2 }}
{{- with (lookup "rbac.authorization.k8s.io/v1" (index . 0) (index . 1) (index . 2)).roleRef }}
{{- if ne (print .kind "/" .name) (index $ 3) }}-rebound{{ end }}
{{- end }}
{{- end }}`,

  watched: String.raw`{{/* Refuses a list of namespaces to watch, unless the release has a Role in each. An empty list means all. */}}
{{- define "CHART.watched" -}}
{{- range splitList "," (toString .value) }}
{{- if not (has (trim .) $.granted) }}
{{- fail (printf "%s makes the operator watch %s, but it has Roles only in %s; set scope=cluster, or set rbac.create=false and grant it access yourself" $.name (default "every namespace" .) (join ", " $.granted)) }}
{{- end }}
{{- end }}
{{- end }}`,

  image: String.raw`{{/* An image's reference, after a flag if one is given. The digest that the chart pins belongs to the chart's own tag. */}}
{{- define "CHART.image" -}}
{{- $tag := include "CHART.text" .image.tag | default .tag }}
{{- $digest := .image.digest }}
{{- if and (eq $digest (default "" .digest)) (ne $tag .tag) }}{{ $digest = "" }}{{ end }}
{{- $image := .image.repository }}
{{- with .image.registry }}{{ $image = printf "%s/%s" (trimSuffix "/" .) (regexReplaceAll "^(localhost|[^/]*[.:][^/]*)/" $image "") }}{{ end }}
{{- with $tag }}{{ $image = printf "%s:%s" $image . }}{{ end }}
{{- with $digest }}{{ $image = printf "%s@%s" $image . }}{{ end }}
{{- include "CHART.quote" (print (default "" .flag) $image) }}
{{- end }}`,

  env: String.raw`{{/* A container's variables. An extra one takes the place of one with its name, so that $(NAME) still works. */}}
{{- define "CHART.env" -}}
{{- $extra := dict }}
{{- range .extra }}
{{- $variable := deepCopy . }}
{{- if hasKey . "value" }}{{ $_ := set $variable "value" (include "CHART.text" .value) }}{{ end }}
{{- $_ := set $extra .name $variable }}
{{- end }}
{{- $all := list }}
{{- $seen := dict }}
{{- range (fromYaml (default "" .own)).env }}
{{- $all = append $all (get $extra (toString .name) | default .) }}
{{- $_ := set $seen (toString .name) true }}
{{- end }}
{{- range .extra }}
{{- if not (hasKey $seen .name) }}{{ $all = append $all (get $extra .name) }}{{ end }}
{{- $_ := set $seen .name true }}
{{- end }}
{{- with $all }}{{ include "CHART.toYaml" . }}{{ end }}
{{- end }}`,

  annotations: String.raw`{{/* A pod's annotations. An extra one takes the place of one with its key. */}}
{{- define "CHART.annotations" -}}
{{- $all := (fromYaml .own).annotations }}
{{- range $key, $value := .extra }}{{ $_ := set $all $key $value }}{{ end }}
{{- include "CHART.textMap" $all }}
{{- end }}`,

  textMap: String.raw`{{/* A mapping whose values Kubernetes wants as text. */}}
{{- define "CHART.textMap" -}}
{{- $texts := dict }}
{{- range $key, $value := . }}
{{- if not (kindIs "invalid" $value) }}{{ $_ := set $texts $key (include "CHART.text" $value) }}{{ end }}
{{- end }}
{{- with $texts }}{{ include "CHART.toYaml" . }}{{ end }}
{{- end }}`,

  toYaml: String.raw`{{/* As toYaml, but JSON for the rare text that toYaml or Helm would change, such as "0o14". */}}
{{- define "CHART.toYaml" -}}
{{- $yaml := toYaml . }}
{{- $back := (print "it:" (nindent 2 $yaml) | fromYaml).it }}
{{- if and (eq (toJson $back) (toJson .)) (not (regexMatch "[^\\n -~]|[<|]" $yaml)) }}
{{- $yaml }}
{{- else }}
{{- $lines := list }}
{{- range $key, $value := . }}
{{- $lines = append $lines (print (kindIs "map" $ | ternary (print (toJson $key) ":") "-") " " (toJson $value)) }}
{{- end }}
{{- $yaml = join "\n" $lines }}
{{- range regexFindAll "[\\x{7f}-\\x{9f}\\x{feff}\\x{fffe}\\x{ffff}]" $yaml -1 | uniq }}
{{- $yaml = replace . (quote . | trimAll "\"") $yaml }}
{{- end }}
{{- $yaml }}
{{- end }}
{{- end }}`,

  quote: String.raw`{{/* As quote, but it also keeps the two words that Helm deletes from its output. */}}
{{- define "CHART.quote" -}}
{{- include "CHART.text" . | quote | replace "<no " "\\u003cno " }}
{{- end }}`,

  text: String.raw`{{/* A scalar as text. Unlike toString, it does not write one million as 1e+06. */}}
{{- define "CHART.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end }}
{{- end }}`,
};

type Helper = keyof typeof HELPERS;

/** The helpers of one chart. Only those that are called are written. */
export class Helpers {
  private readonly used = new Set<Helper>();

  constructor(public readonly chart: string) {}

  /** The pipeline that calls a helper. */
  public call(helper: Helper, argument = '.'): string {
    if (!this.used.has(helper)) {
      this.used.add(helper);
      for (const [, inner] of HELPERS[helper].matchAll(/include "CHART\.(\w+)"/g)) this.call(inner as Helper);
    }
    return `include "${this.chart}.${helper}" ${argument}`;
  }

  public has(helper: Helper): boolean {
    return this.used.has(helper);
  }

  /** Takes in the helpers that templates written for another chart call. */
  public adopt({ used }: Helpers): void {
    for (const helper of used) this.used.add(helper);
  }

  public toFile(): string {
    const used = (Object.keys(HELPERS) as Helper[]).filter((helper) => this.used.has(helper));
    return used.map((helper) => `${HELPERS[helper].replaceAll('CHART', this.chart)}\n`).join('\n');
  }
}
