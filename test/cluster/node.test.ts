/** What the other tests on real pods rely on: that the node runs them, and that it is confined. */
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { BUSYBOX, describeNode, NODE_ADDRESS, scriptImage, useNode } from '../support/node';

describeNode()('the node', () => {
  const cluster = useNode();

  test("a script's image runs as its user, finds a Service by name, and reaches a server of the test", async () => {
    const server = createServer((_request, response) => response.end('from the test'));
    await cluster.serve(server, 8000);
    const script = `require('http').createServer(async (request, response) => {
      const next = request.url === '/' ? 'http://relay.default.svc/inner' : 'http://${NODE_ADDRESS}:8000';
      response.end(process.getuid() + ' ' + await fetch(next).then((answer) => answer.text(), String));
    }).listen(8080);`;
    await cluster.pushImage('example.com/relay:1', scriptImage(script));
    cluster.ok(['create', 'deployment', 'relay', '--image=example.com/relay:1']);
    cluster.ok(['expose', 'deployment', 'relay', '--port=80', '--target-port=8080']);
    const [pod] = await cluster.ready('default', 'relay');
    const port = await cluster.forwardInto(pod, 'relay', 8080);
    const answer = async () => (await fetch(`http://127.0.0.1:${port}`)).text();
    await cluster.until('an answer through the Service', async () => !(await answer()).includes('failed'));
    expect(await answer()).toBe('65532 65532 from the test');
    server.close().closeAllConnections();
  });

  test('a wait that fails shows the logs', async () => {
    cluster.ok(['run', 'loud', `--image=${BUSYBOX}`, '--restart=Never', '--', 'echo', 'last words']);
    await cluster.until('the log', () => cluster.log({ metadata: { namespace: 'default', name: 'loud' } }));
    await expect(cluster.until('nothing', () => false, 0)).rejects.toThrow(/default_loud.*\n.*last words/);
  });

  test("its root is not the host's, and it has no route out", () => {
    const [inner, outer] = readFileSync(cluster.node.pathOf('/proc/1/uid_map'), 'utf8').trim().split(/ +/).map(Number);
    expect([inner, outer >= 1e9]).toEqual([0, true]);
    expect(cluster.node.run(['sh', '-c', 'id -u; stat -c %u /etc/passwd'])).toBe('0\n65534\n');
    expect(cluster.node.run(['ip', 'route']).match(/^\S+/gm)).toEqual(['10.96.0.0/16', '10.244.0.0/24']);
  });
});
