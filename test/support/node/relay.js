/**
 * Runs in a network of the node, and is sent an address there. With a server, it passes that server's connections on to the
 * address. Without one, it listens on the address and hands the socket back. It is a process, since kubectl blocks the test's.
 */
const { connect, createServer } = require('node:net');
const { pipeline } = require('node:stream');

process.on('disconnect', () => process.exit());
process.on('message', (address, server) => {
  if (!server) {
    const listener = createServer().listen(address, () => process.send('ready', listener, () => listener.close()));
    return;
  }
  server.on('connection', (client) => {
    const target = connect({ ...address, noDelay: true });
    pipeline(client.setNoDelay(), target, client, () => undefined);
  });
  process.send('ready');
});
