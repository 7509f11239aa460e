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

{{/* An update strategy. Kubernetes refuses the settings of a rolling update beside any other type. */}}
{{- define "porter-operator.strategy" -}}
{{- if eq (default "RollingUpdate" .type) "RollingUpdate" }}{{ include "porter-operator.toYaml" . }}
{{- else }}{{ include "porter-operator.toYaml" (omit . "rollingUpdate") }}{{ end }}
{{- end }}

{{/* An image's reference, after a flag if one is given. The digest that the chart pins belongs to the chart's own tag. */}}
{{- define "porter-operator.image" -}}
{{- $tag := include "porter-operator.text" .image.tag | default .tag }}
{{- $digest := .image.digest }}
{{- if and (eq $digest (default "" .digest)) (ne $tag .tag) }}{{ $digest = "" }}{{ end }}
{{- $image := .image.repository }}
{{- with .image.registry }}{{ $image = printf "%s/%s" (trimSuffix "/" .) (regexReplaceAll "^(localhost|[^/]*[.:][^/]*)/" $image "") }}{{ end }}
{{- with $tag }}{{ $image = printf "%s:%s" $image . }}{{ end }}
{{- with $digest }}{{ $image = printf "%s@%s" $image . }}{{ end }}
{{- include "porter-operator.quote" (print (default "" .flag) $image) }}
{{- end }}

{{/* A container's variables. An extra one takes the place of one with its name, so that $(NAME) still works. */}}
{{- define "porter-operator.env" -}}
{{- $extra := dict }}
{{- range .extra }}
{{- $variable := deepCopy . }}
{{- if hasKey . "value" }}{{ $_ := set $variable "value" (include "porter-operator.text" .value) }}{{ end }}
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
{{- with $all }}{{ include "porter-operator.toYaml" . }}{{ end }}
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

{{/* As quote, but it also keeps the two words that Helm deletes from its output. */}}
{{- define "porter-operator.quote" -}}
{{- include "porter-operator.text" . | quote | replace "<no " "\\u003cno " }}
{{- end }}

{{/* A scalar as text. Unlike toString, it does not write one million as 1e+06. */}}
{{- define "porter-operator.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end }}
{{- end }}
