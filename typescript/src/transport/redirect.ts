import { KeyplanError, serverError } from "../error.js";

/** A cluster's answer that the key is on another node. */
export class Redirect extends KeyplanError {
  readonly host: string;
  readonly port: number;

  constructor([, code = "", host = "", port]: RegExpExecArray) {
    super("Server", `Redis refused: ${code}; the key is on another node of a cluster`, { code });
    this.host = host;
    this.port = Number(port);
  }
}

/** The error for a line of the server, which may be a `Redirect`. */
export function refusal(line: string): KeyplanError {
  const redirect = /^(MOVED|ASK) \d+ (.*):(\d+)$/.exec(line);
  return redirect ? new Redirect(redirect) : serverError(line);
}
