import { connect } from "keyplan-runtime";
import { Server } from "keyplan-runtime/testing";
import { expect, test, vi } from "vitest";
import { serve } from "./src/service.ts";

test("it serves under fake timers", async () => {
  vi.useFakeTimers();
  const server = await Server.start();
  const db = connect(server.url);
  expect(await serve(db)).toBe("served");
  await db.close();
  await server.stop();
}, 60_000);
