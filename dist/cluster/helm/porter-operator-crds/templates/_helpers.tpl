{{/* The labels that name an object's owner. They are never put on pods or in selectors. */}}
{{- define "porter-operator.labels" -}}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-._" | quote }}
{{- end }}

{{/* The common labels or annotations whose keys an object does not have already. */}}
{{- define "porter-operator.common" -}}
{{- $rest := dict }}
{{- range $key, $value := .common }}
{{- if not (or (has $key $.own) (hasKey (default dict $.extra) $key)) }}{{ $_ := set $rest $key $value }}{{ end }}
{{- end }}
{{- include "porter-operator.textMap" $rest }}
{{- end }}

{{/* A mapping whose values Kubernetes wants as text. */}}
{{- define "porter-operator.textMap" -}}
{{- $texts := dict }}
{{- range $key, $value := . }}
{{- if not (kindIs "invalid" $value) }}{{ $_ := set $texts $key (include "porter-operator.text" $value) }}{{ end }}
{{- end }}
{{- with $texts }}{{ include "porter-operator.toYaml" . }}{{ end }}
{{- end }}

{{/* As toYaml, but JSON for the rare text that toYaml or Helm would change, such as "0o14". */}}
{{- define "porter-operator.toYaml" -}}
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
{{- end }}

{{/* A scalar as text. Unlike toString, it does not write one million as 1e+06. */}}
{{- define "porter-operator.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end }}
{{- end }}
