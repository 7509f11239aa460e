#!/usr/local/bin/node
/**
 * Stands for Porter's manager, which here only answers its probes, and for its server. That gives every installation a
 * greeting and a password that name the server's namespace. It never answers for `hung`, and has no record of `lost`.
 */
/* global Buffer */
const { readFileSync } = require('node:fs');
const { buffer } = require('node:stream/consumers');

const field = (number, ...parts) => {
  const bytes = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const size = bytes.length < 128 ? [bytes.length] : [(bytes.length & 127) + 128, bytes.length >> 7];
  return Buffer.concat([Buffer.from([number * 8 + 2, ...size]), bytes]);
};
const output = (name, value, ...more) =>
  field(1, field(1, name), field(2, 'string'), ...more, field(4, field(3, value)));

async function answer(request, response) {
  const asked = String(await buffer(request.iterator({ destroyOnReturn: false })));
  if (asked.includes('hung')) return;
  response.setHeader('content-type', 'application/grpc');
  if (asked.includes('lost')) return response.writeHead(200, { 'grpc-status': 2, 'grpc-message': 'not found' }).end();
  const namespace = readFileSync('/var/run/secrets/kubernetes.io/serviceaccount/namespace', 'utf8');
  const message = Buffer.concat([
    output('greeting', `¡hola, ${namespace}!`),
    output('password', namespace.repeat(40), [24, 1]),
  ]);
  const head = Buffer.alloc(5);
  head.writeUInt32BE(message.length, 1);
  response.addTrailers({ 'grpc-status': 0 });
  response.end(Buffer.concat([head, message]));
}

const [program, command, , port = '3001'] = process.argv.slice(1);
if (program.endsWith('manager')) {
  require('node:http')
    .createServer((_, response) => response.end())
    .listen(8081);
}
if (command === 'api-server') {
  require('node:http2')
    .createServer(answer)
    .listen(Number(port.replace('--port=', '')));
}
process.on('SIGTERM', () => process.exit());
