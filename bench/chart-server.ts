/** A program that serves a folder on loopback, prints its port, and ends when its standard input does. */
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename, join } from 'node:path';

const server = createServer((request, response) => {
  readFile(join(process.argv[2]!, basename(request.url!))).then(
    (content) => response.end(content),
    () => response.writeHead(404).end(),
  );
});
server.listen(0, '127.0.0.1', () => console.log((server.address() as AddressInfo).port));
process.stdin.on('end', () => process.exit()).resume();
