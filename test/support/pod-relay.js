// Passes connections on, for pod.ts: its argument is a JSON list of [where to listen, where to connect].
const { connect, createServer } = require('node:net');

const listening = JSON.parse(process.argv[2]).map(
  ([from, to]) =>
    new Promise((ready) => {
      createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
        const server = connect({ ...to, allowHalfOpen: true, noDelay: true });
        client
          .on('error', () => server.destroy())
          .pipe(server)
          .on('error', () => client.destroy())
          .pipe(client);
      }).listen(from, ready);
    }),
);
Promise.all(listening).then(() => console.log('ready'));
