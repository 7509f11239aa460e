/** Plain HTTP clients of the watch proxy. */
import { get, request, type RequestOptions } from 'node:http';
import type { Duplex } from 'node:stream';

/** The port in the rendered YAML. */
export const PROXY_PORT = 18001;

interface Answer {
  status: number;
  headers: any;
  body?: Buffer;
  json?: () => any;
  /** After an upgrade: the connection, and all that has come over it. */
  socket?: Duplex;
  received?: () => string;
}

export function call(port: number, path: string, { body, ...options }: RequestOptions & { body?: string } = {}) {
  return new Promise<Answer>((resolve, reject) => {
    const sent = request({ host: '127.0.0.1', port, path, agent: false, ...options }).on('error', reject);
    sent.on('response', (response) => {
      const chunks = [];
      response
        .on('data', (chunk) => chunks.push(chunk))
        .on('error', reject)
        .on('end', () => {
          const all = Buffer.concat(chunks);
          resolve({
            status: response.statusCode,
            headers: response.headers,
            body: all,
            json: () => JSON.parse(all.toString()),
          });
        });
    });
    sent.on('upgrade', (response, socket, head) => {
      let received = head.toString();
      socket.on('data', (chunk) => (received += chunk)).on('error', () => undefined);
      resolve({ status: response.statusCode, headers: response.headers, socket, received: () => received });
    });
    sent.end(body);
  });
}

/** Opens a watch. It counts the events, and keeps the last. */
export function watch(port: number, path: string) {
  return new Promise<{ count: number; last: any; ended: boolean; complete: boolean; close: () => void }>(
    (resolve, reject) => {
      const sent = get({ host: '127.0.0.1', port, path, agent: false }, (response) => {
        if (response.statusCode !== 200) {
          return void reject(new Error(`the watch was answered with ${response.resume().statusCode}`));
        }
        const stream = { count: 0, last: undefined, ended: false, complete: false, close: () => void sent.destroy() };
        let rest = '';
        response
          .setEncoding('utf8')
          .on('error', () => undefined)
          .on('close', () => Object.assign(stream, { ended: true, complete: response.complete }));
        response.on('data', (chunk) => {
          const lines = (rest + chunk).split('\n');
          rest = lines.pop();
          if (lines.length > 0) {
            Object.assign(stream, { count: stream.count + lines.length, last: JSON.parse(lines.at(-1)) });
          }
        });
        resolve(stream);
      }).on('error', reject);
    },
  );
}
