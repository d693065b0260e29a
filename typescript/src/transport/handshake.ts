// What a new connection says before any operation.
//
// The system accepts connections for a frozen server, and what they hold runs when it thaws. So
// nothing else is sent until the server has answered this.

import { randomBytes } from "node:crypto";
import { isOutage, KeyplanError } from "../error.js";
import { type Command, keyless } from "./command.js";
import { type Credentials, credentialsError, type Renewal } from "./credentials.js";
import type { Access } from "./endpoint.js";
import { asOutcome, fieldOf, type Reply } from "./reply.js";

/** What the server has said about a connection. A proxy that lacks `HELLO` says nothing. */
export interface Greeting {
  /** With its name, this tells the connection from all others in `CLIENT LIST`. */
  readonly id: string | undefined;
  readonly name: string;
  readonly isReplica: boolean;
  readonly isResp3: boolean;
}

export function auth({ username, password }: Credentials): Command | undefined {
  if (username) return keyless("AUTH", username, password ?? "");
  return password ? keyless("AUTH", password) : undefined;
}

export async function handshake(
  send: (command: Command) => Promise<Reply>,
  access: Access,
  protocol: 2 | 3,
  renewal: Renewal,
): Promise<Greeting> {
  const database = (await access.database?.()) ?? 0;
  let credentials: Credentials | undefined;
  try {
    credentials = await access.credentials?.(renewal);
  } catch (cause) {
    throw credentialsError(cause);
  }
  const prefix = access.clientName ? `${access.clientName}:` : "";
  const name = `${prefix}keyplan-${randomBytes(8).toString("hex")}`;
  const ask = (command: Command | undefined) => (command ? send(command).catch(asOutcome) : null);
  const outcomes = await Promise.all([
    ask(credentials && auth(credentials)),
    ask(keyless("HELLO", protocol, "SETNAME", name)),
    ask(database === 0 ? undefined : keyless("SELECT", database)),
    // Only this one tells that the server is still loading its data.
    ask(keyless("PING")),
  ]);
  const [login, hello, selection] = outcomes;
  if (login instanceof KeyplanError && !isNeedlessPassword(login)) throw login;
  for (const outcome of outcomes) {
    if (outcome instanceof KeyplanError && (isOutage(outcome) || outcome.code === "NOAUTH")) {
      throw outcome;
    }
  }
  if (selection instanceof KeyplanError) throw selection;
  const said = (field: string) => fieldOf(hello, field)?.toString();
  return {
    id: said("id"),
    name,
    isReplica: said("role") === "replica",
    isResp3: said("proto") === "3",
  };
}

/** ioredis goes on after this refusal, so programs have come to rely on that. */
function isNeedlessPassword({ message }: KeyplanError): boolean {
  return message.includes("without any password configured");
}
