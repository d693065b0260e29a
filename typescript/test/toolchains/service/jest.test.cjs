const { connect } = require("keyplan-runtime");
const { Server } = require("keyplan-runtime/testing");
const { serve } = require("./dist/service.js");

test("it serves under fake timers", async () => {
  jest.useFakeTimers();
  const server = await Server.start();
  const db = connect(server.url);
  expect(await serve(db)).toBe("served");
  await db.close();
  await server.stop();
}, 60_000);
