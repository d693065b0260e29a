// A private Redis server for a test.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { clearTimeout, setTimeout } from "./transport/clock.js";

const HOST = "127.0.0.1";
const START_LIMIT = 20_000;
/** Another process can take a free port first. */
const ATTEMPTS = 5;

/** Settings of a `Server`. */
export interface ServerOptions {
  /** The default is `KEYPLAN_TEST_SERVER`, or else `redis-server`. */
  readonly program?: string;
  /** The path of a configuration file. */
  readonly config?: string;
  /** More arguments, such as `["--maxmemory", "5mb"]`. */
  readonly args?: readonly string[];
}

/** A real, empty server on a free port of this machine. It is stopped when the process ends. */
export class Server {
  readonly host = HOST;
  readonly port: number;
  /** For `connect(url)`. */
  readonly url: string;
  readonly #options: ServerOptions;
  readonly #folder = mkdtempSync(join(tmpdir(), "keyplan-"));
  #process: ChildProcess | undefined;

  private constructor(port: number, options: ServerOptions) {
    this.port = port;
    this.url = `redis://${HOST}:${port}`;
    this.#options = options;
  }

  /** Starts a server, and waits until it takes commands. */
  static async start(options: ServerOptions = {}): Promise<Server> {
    for (let attempt = 1; ; attempt++) {
      const server = new Server(await freePort(), options);
      try {
        await server.restart();
        return server;
      } catch (error) {
        await server.stop();
        if (attempt === ATTEMPTS || !String(error).includes("already in use")) throw error;
      }
    }
  }

  /** Ends the server as a crash would. Its port stays the same after `restart`. */
  async kill(): Promise<void> {
    const child = this.#process;
    this.#process = undefined;
    child?.ref();
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }

  /** Starts the server again, without its data. */
  async restart(): Promise<void> {
    await this.kill();
    const { program = process.env.KEYPLAN_TEST_SERVER ?? "redis-server", args = [] } =
      this.#options;
    const config = this.#options.config === undefined ? [] : [this.#options.config];
    const own = ["--port", String(this.port), "--bind", HOST, "--save", "", "--dir", this.#folder];
    const child = spawn(program, [...config, ...own, ...args], {
      stdio: ["ignore", "pipe", "pipe"],
    });
    if (child.pid !== undefined) guard(child, this.#folder);
    await ready(child, program);
    this.#process = child;
    child.unref();
    for (const pipe of [child.stdout, child.stderr]) unref(pipe);
  }

  /** Makes the server silent with its connections open, as a network that drops packets does. */
  freeze(): void {
    this.#process?.kill("SIGSTOP");
  }

  thaw(): void {
    this.#process?.kill("SIGCONT");
  }

  /** Ends the server, and deletes its files. */
  async stop(): Promise<void> {
    await this.kill();
    rmSync(this.#folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** A shell ends the server when its input closes, as that does even if this process is killed. */
function guard(server: ChildProcess, folder: string): void {
  const args = ["-c", 'read _; kill -9 "$0"; rm -rf "$1"', String(server.pid), folder];
  const shell = spawn("sh", args, { stdio: ["pipe", "ignore", "ignore"], detached: true });
  shell.on("error", () => {}).unref();
  unref(shell.stdin);
  server.on("exit", () => shell.kill());
}

/** In Bun a pipe is no socket, and lacks the method. */
function unref(pipe: object | null): void {
  (pipe as Partial<Socket>).unref?.();
}

async function freePort(): Promise<number> {
  const listener = createServer().listen(0, HOST);
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), "close");
  return port;
}

function ready(child: ChildProcess, program: string): Promise<void> {
  return new Promise((resolve, reject) => {
    let output: string | undefined = "";
    const timer = setTimeout(() => child.kill("SIGKILL"), START_LIMIT);
    const fail = (text: string) => {
      clearTimeout(timer);
      reject(new Error(`${program} did not start. ${text}`));
    };
    const read = (chunk: unknown) => {
      if (output === undefined) return;
      output += chunk;
      if (!/ready to accept connections|Sentinel ID is/i.test(output)) return;
      output = undefined;
      clearTimeout(timer);
      resolve();
    };
    child.stdout?.on("data", read);
    child.stderr?.on("data", read);
    child.on("error", ({ message }) =>
      fail(`Install Redis 7.0 or later, or name a server in KEYPLAN_TEST_SERVER (${message}).`),
    );
    child.on("close", () => fail(`It wrote:\n${output}`));
  });
}
