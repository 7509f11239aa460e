/** A gRPC server over TLS. It answers any call with its configuration, as that was when it started. */
/* global Buffer */
const { readFileSync } = require('node:fs');
const { createSecureServer } = require('node:http2');

const config = Buffer.from(readFileSync('/etc/api/config.yaml', 'utf8').trim());
// The frame's five bytes, then field 1 as a string.
const frame = Buffer.from([0, 0, 0, 0, config.length + 2, 0x0a, config.length, ...config]);

createSecureServer({ cert: readFileSync('/etc/grpc/tls/tls.crt'), key: readFileSync('/etc/grpc/tls/tls.key') })
  .on('stream', (stream) => {
    stream.on('error', console.error).on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': '0' }));
    stream.resume().respond({ 'content-type': 'application/grpc' }, { waitForTrailers: true });
    stream.end(frame);
  })
  .listen(3001);
process.on('SIGTERM', () => process.exit());
