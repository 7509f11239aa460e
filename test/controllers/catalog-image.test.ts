/** `opm serve` listens on every interface, so this runs only where there is none but loopback. */
import { connect } from 'node:http2';
import { join } from 'node:path';
import { OPM } from '../outputs/olm/support';
import { crane, exported, project, pushBase } from '../push/support';
import { kept } from '../registry/fixtures';
import { hasOwnNetwork } from '../support/controllers/programs';
import { scratch } from '../support/files';
import { freePorts, startProcess, waitFor } from '../support/processes';
import { useRegistry } from '../support/registry';
import { describeWith, UNIT_TIER } from '../support/tools';

const canRun = OPM && hasOwnNetwork();
if (!canRun && !UNIT_TIER) {
  process.stderr.write("Skipping 'opm serve', for want of opm or the network of 'npm run test:controllers'.\n");
}

/** A gRPC call whose request is a few short strings. Gives the bytes of the answer. */
async function ask(port: number, method: string, ...fields: string[]) {
  const message = Buffer.concat(
    fields.flatMap((text, index) => [Buffer.from([((index + 1) << 3) | 2, text.length]), Buffer.from(text)]),
  );
  const session = connect(`http://127.0.0.1:${port}`);
  const call = session.request({
    ':method': 'POST',
    ':path': `/api.Registry/${method}`,
    'content-type': 'application/grpc',
  });
  call.end(Buffer.concat([Buffer.from([0, 0, 0, 0, message.length]), message]));
  return Buffer.concat(await call.toArray().finally(() => session.close())).toString();
}

(canRun ? describeWith('crane') : describe.skip)('a pushed catalog', () => {
  const registry = useRegistry();

  test("is served by opm with the image's own command, and gives OLM the next release by digest", async () => {
    const made = project(registry.host, await pushBase(registry.host), { helm: false });
    await (await made.build('1.4.0')).push();
    const pushed = await (await made.build('1.5.0')).push();
    const [root, state, [port]] = [exported(made.catalog), scratch(), await freePorts(1)];
    const { Cmd } = JSON.parse(crane('config', made.catalog)).config;
    const args = Cmd.map((arg) => arg.replace(/(?<=^|=)\//, `${root}/`));
    const own = [`--port=${port}`, '--pprof-addr=', `--termination-log=${join(state, 'log')}`];

    const server = await kept(startProcess(OPM, [...args, ...own], { env: { TMPDIR: state } }));
    await waitFor('opm', () => !server.running() || server.log().includes('serving registry'));

    expect(server.log()).toContain('serving registry');
    expect(await ask(port, 'GetBundleThatReplaces', 'widget.v1.4.0', 'widget', 'stable')).toContain(
      `${made.bundle}@${pushed['widget-bundle:v1.5.0']}`,
    );
  });
});
