/**
 * The Linux namespaces that hold a node. Their root is an id that owns nothing on the host, so no program in them can change
 * the host's settings or cgroups. Their network has no route out. Everything in them ends with their first process.
 */
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type AddressInfo, type Server as NetServer } from 'node:net';
import { join } from 'node:path';
import { startProcess } from '../processes';
import { runOk } from '../tools';
import { FIRST_ID, ID_COUNT, PROGRAMS } from './programs';

/** Where PROGRAMS is mounted. */
export const MOUNTED = '/run/programs';
const LIBRARIES = ['usr/lib', 'lib'].map((folder) => `${MOUNTED}/debian/${folder}/x86_64-linux-gnu`);
const FOLDERS = ['bin', 'sbin'].flatMap((name) => [`${MOUNTED}/debian/usr/${name}`, `${MOUNTED}/debian/${name}`]);
const VARIABLES = [
  `PATH=/run/bin:${MOUNTED}/bin:${FOLDERS.join(':')}:/usr/sbin:/usr/bin:/sbin:/bin`,
  `LD_LIBRARY_PATH=${LIBRARIES.join(':')}`,
  `XTABLES_LIBDIR=${LIBRARIES[0]}/xtables`,
  'HOME=/run',
];

/** It waits for its ids. Then it holds the namespaces until its input closes, which also happens if the test is killed. */
const AWAIT_IDS =
  'echo; read line; exec unshare --mount --net --pid --uts --ipc --fork --kill-child --mount-proc sh -ec "$0"';
const HOLD = `
  for folder in /run /tmp /var/lib /var/log /usr/libexec; do mount -t tmpfs -o mode=755 none $folder; done
  mkdir /run/bin ${MOUNTED}
  mount --no-canonicalize --bind . ${MOUNTED}
  mount --make-rshared /
  echo; read line`;

export class Namespaces {
  private holder: ChildProcess;
  private ended: Promise<unknown>;
  private readonly relays: ChildProcess[] = [];

  async start() {
    const options = { cwd: PROGRAMS, uid: FIRST_ID, gid: FIRST_ID, env: { PATH: '/usr/bin:/bin' } };
    this.holder = spawn('unshare', ['--user', 'sh', '-c', AWAIT_IDS, HOLD], options);
    const errors = this.holder.stderr.toArray();
    this.ended = once(this.holder, 'close');
    const failure = this.ended.then(async () => new Error(`the node's namespaces ended: ${(await errors).join('')}`));
    const nextLine = async () => {
      const result = await Promise.race([once(this.holder.stdout, 'data'), failure]);
      if (result instanceof Error) throw result;
    };
    await nextLine();
    for (const map of ['uid_map', 'gid_map']) {
      writeFileSync(`/proc/${this.holder.pid}/${map}`, `0 ${FIRST_ID} ${ID_COUNT}\n`);
    }
    this.holder.stdin.write('\n');
    await nextLine();
  }

  async stop() {
    for (const relay of this.relays) relay.kill();
    this.holder?.stdin.destroy();
    await this.ended;
  }

  /** The path on the host at which a file of the node can be read. */
  pathOf(path: string) {
    return `/proc/${this.holder.pid}/root${path}`;
  }

  /** Runs a command as the node's root, and returns its output. It must succeed. */
  run(command: readonly string[], input?: string | Buffer) {
    return runOk('nsenter', this.entering(command), { input });
  }

  /** Starts a server as the node's root. */
  startProcess(command: readonly string[]) {
    return startProcess('nsenter', this.entering(command));
  }

  write(path: string, content: string | object) {
    const text = typeof content === 'string' ? content : JSON.stringify(content);
    this.run(['sh', '-c', 'mkdir -p "$(dirname "$0")" && cat > "$0.new" && mv "$0.new" "$0"', path], text);
  }

  /**
   * A loopback port of the host that leads to an address in the node's network.
   * @param pid a process of the node, whose network is used in place of the node's own
   */
  async forward(host: string, port: number, pid = 1) {
    const server = createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const { port: outer } = server.address() as AddressInfo;
    await this.askRelay(pid, { host, port }, server);
    server.close();
    return outer;
  }

  /** Makes a server of this process listen in the node's network. */
  async listen(server: NetServer, host: string, port: number) {
    await once(server.listen(await this.askRelay(1, { host, port })), 'listening');
  }

  private async askRelay(pid: number, address: object, server?: NetServer) {
    const network = `--net=${this.pathOf(`/proc/${pid}/ns/net`)}`;
    const relay = spawn('nsenter', [network, process.execPath, join(__dirname, 'relay.js')], {
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    });
    this.relays.push(relay);
    relay.send(address, server);
    const [answer, handle] = await Promise.race([once(relay, 'message'), once(relay, 'exit')]);
    if (answer !== 'ready') throw new Error(`the relay to ${JSON.stringify(address)} did not start`);
    return handle;
  }

  /** On entering a user namespace, nsenter becomes its root, and gives up the host's. */
  private entering(command: readonly string[]) {
    const { pid } = this.holder;
    const namespaces = ['--user', '--mount', '--net', '--uts', '--ipc', `--pid=/proc/${pid}/ns/pid_for_children`];
    return [`--target=${pid}`, ...namespaces, '/usr/bin/env', '-i', '-C', '/run', ...VARIABLES, ...command];
  }
}
