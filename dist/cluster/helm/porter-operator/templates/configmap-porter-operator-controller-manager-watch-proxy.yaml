{{- if eq .Values.scope "namespaced" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: porter-operator-controller-manager-watch-proxy
  namespace: {{ .Release.Namespace | quote }}
  {{- if .Values.commonAnnotations }}
  annotations:
    {{- with include "porter-operator.common" (dict "common" .Values.commonAnnotations "own" (list)) }}
    {{- . | nindent 4 }}
    {{- end }}
  {{- end }}
  labels:
    {{- include "porter-operator.labels" . | nindent 4 }}
    {{- with include "porter-operator.common" (dict "common" .Values.commonLabels "own" (list "app.kubernetes.io/instance" "app.kubernetes.io/managed-by" "helm.sh/chart")) }}
    {{- . | nindent 4 }}
    {{- end }}
data:
  kubeconfig: |
    apiVersion: v1
    kind: Config
    clusters:
    - cluster:
        server: http://127.0.0.1:18001
      name: watch-proxy
    contexts:
    - context:
        cluster: watch-proxy
        user: watch-proxy
      name: watch-proxy
    current-context: watch-proxy
    users:
    - name: watch-proxy
      user: {}
  proxy.mjs: |
    // The watch proxy of opsynth, compiled from lib/operator/proxy/program.ts.
    import { readFileSync } from 'node:fs';
    import { createServer } from 'node:http';
    import { Agent, request } from 'node:https';
    import { connect } from 'node:net';
    import { pipeline } from 'node:stream';
    import { text } from 'node:stream/consumers';
    const [mode, port, account] = process.argv.slice(2);
    const { KUBERNETES_SERVICE_HOST: apiHost, KUBERNETES_SERVICE_PORT: apiPort, WATCH_NAMESPACE: watched = '' } = process.env;
    const LOOPBACK = '127.0.0.1';
    const MAX_HEADER_BYTES = 1 << 20;
    const DISCOVERY_LIFE_MS = 60_000;
    const HOP_HEADERS = ['connection', 'expect', 'host', 'keep-alive', 'proxy-authorization', 'proxy-connection', 'te', 'trailer', 'upgrade'];
    const agent = new Agent({ keepAlive: true, timeout: 30_000, maxFreeSockets: 8 });
    const discovered = new Map();
    function callApi(method, path, headers, signal) {
      const authorization = headers.authorization ?? 'Bearer ' + readFileSync(account + '/token', 'utf8').trim();
      const call = request({
        host: apiHost, port: apiPort, method, path, agent, signal,
        headers: { ...headers, authorization },
        ca: readFileSync(account + '/ca.crt'),
        rejectUnauthorized: true,
        maxHeaderSize: MAX_HEADER_BYTES,
      });
      return call.on('socket', (socket) => socket.setKeepAlive(true, 15_000));
    }
    async function isNamespaced(version, resource, signal) {
      const known = discovered.get(version);
      if (known && known.until > performance.now() && known.scopes.has(resource))
        return known.scopes.get(resource);
      const answer = await new Promise((resolve, reject) => {
        callApi('GET', version, { accept: 'application/json', 'user-agent': 'opsynth-watch-proxy' }, signal).on('response', resolve).on('error', reject).end();
      });
      const body = await text(answer);
      if (answer.statusCode !== 200)
        return known?.scopes.get(resource);
      const { resources } = JSON.parse(body);
      const scopes = new Map((resources ?? []).map(({ name, namespaced }) => [name, namespaced]));
      discovered.set(version, { until: performance.now() + DISCOVERY_LIFE_MS, scopes });
      return scopes.get(resource);
    }
    async function narrowed({ method, url = '' }, signal) {
      const found = /^(\/api\/[\w.-]+|\/apis\/[\w.-]+\/[\w.-]+)(\/watch)?\/([\w.-]+)\/?(?![^?])/.exec(url);
      if (method !== 'GET' || watched === '' || !found)
        return url;
      const [path, version = '', watch = '', resource = ''] = found;
      const namespaced = await isNamespaced(version, resource, signal);
      if (namespaced === false)
        return url;
      return version + watch + '/namespaces/' + watched + '/' + resource + url.slice(path.length);
    }
    function headersOf(message, ...dropped) {
      const kept = Object.entries(message.headersDistinct).filter(([name]) => !HOP_HEADERS.includes(name) && !dropped.includes(name));
      return Object.fromEntries(kept.map(([name, values = []]) => [name, values.length === 1 ? values[0] : values]));
    }
    function failure(code, reason) {
      const message = 'watch proxy: ' + reason;
      console.error(message);
      return JSON.stringify({ kind: 'Status', apiVersion: 'v1', status: 'Failure', message, code });
    }
    function isForApi({ url = '', headers }) {
      return url.startsWith('/') && [LOOPBACK, 'localhost'].includes((headers.host ?? LOOPBACK).split(':')[0]);
    }
    async function forward(incoming, outgoing) {
      const left = new AbortController();
      outgoing.on('close', () => outgoing.writableFinished || left.abort());
      const fail = (code, reason) => {
        if (outgoing.headersSent || left.signal.aborted)
          return;
        outgoing.writeHead(code, { 'content-type': 'application/json', connection: 'close' }).end(failure(code, reason));
      };
      if (!isForApi(incoming))
        return fail(400, 'it forwards to the API server and to no other host');
      try {
        const call = callApi(incoming.method, await narrowed(incoming, left.signal), headersOf(incoming), left.signal);
        call.on('error', (error) => fail(502, error.message)).on('response', (answer) => {
          outgoing.writeHead(answer.statusCode, headersOf(answer, 'transfer-encoding')).flushHeaders();
          pipeline(answer, outgoing, () => undefined);
        });
        incoming.pipe(call);
      }
      catch (error) {
        fail(502, error.message);
      }
    }
    function headOf(code, reason, headers) {
      const lines = Object.entries(headers).flatMap(([name, values]) => [values].flat().map((value) => name + ': ' + String(value)));
      return ['HTTP/1.1 ' + code + ' ' + reason, ...lines, '', ''].join('\r\n');
    }
    async function tunnel(incoming, client, sent) {
      const left = new AbortController();
      client.on('error', () => left.abort()).on('close', () => left.abort());
      let answered = false;
      const fail = (code, reason) => {
        if (answered || left.signal.aborted)
          return;
        client.resume().end(headOf(code, 'Error', { 'content-type': 'application/json', connection: 'close' }) + failure(code, reason));
      };
      if (!isForApi(incoming))
        return fail(400, 'it forwards to the API server and to no other host');
      try {
        const headers = { ...headersOf(incoming), connection: 'Upgrade', upgrade: incoming.headers.upgrade };
        const call = callApi(incoming.method, await narrowed(incoming, left.signal), headers, left.signal);
        call.on('error', (error) => fail(502, error.message));
        call.on('response', (answer) => {
          answered = true;
          client.resume().write(headOf(answer.statusCode, answer.statusMessage, { ...headersOf(answer, 'transfer-encoding'), connection: 'close' }));
          pipeline(answer, client, () => undefined);
        });
        call.on('upgrade', (answer, server, received) => {
          answered = true;
          client.write(headOf(answer.statusCode, answer.statusMessage, { ...headersOf(answer), connection: 'Upgrade', upgrade: answer.headers.upgrade }));
          client.write(received);
          server.write(sent);
          pipeline(server, client, () => client.destroy());
          pipeline(client, server, () => server.destroy());
        });
        call.end();
      }
      catch (error) {
        fail(502, error.message);
      }
    }
    function stop(reason) {
      console.error('watch proxy: ' + reason);
      process.exit(1);
    }
    function serve() {
      if (!apiHost || !apiPort)
        stop('KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set');
      if (/[^a-z0-9-]/.test(watched))
        stop('WATCH_NAMESPACE must name one namespace, and is ' + JSON.stringify(watched));
      try {
        for (const file of ['/token', '/ca.crt'])
          readFileSync(account + file);
      }
      catch (error) {
        stop('the ServiceAccount token is not mounted: ' + error.message);
      }
      const unused = setTimeout(() => console.error('watch proxy: no call in five minutes; the manager may not read KUBECONFIG'), 300_000);
      createServer({ requestTimeout: 0, keepAliveTimeout: 0, maxHeaderSize: MAX_HEADER_BYTES }, (incoming, outgoing) => void forward(incoming, outgoing))
        .once('request', () => clearTimeout(unused))
        .on('upgrade', (incoming, client, sent) => void tunnel(incoming, client, sent))
        .on('error', (error) => stop(error.message))
        .listen(Number(port), LOOPBACK, () => console.log('watch proxy: listening on port ' + port + ' for ' + (watched || 'every namespace')));
      process.on('SIGTERM', () => process.exit(0));
    }
    if (mode === 'serve')
      serve();
    else
      connect(Number(port), LOOPBACK, () => process.exit(0)).on('error', (error) => stop(error.message));
{{- end }}
