// `npm run bench`, or `npm run bench -- payloads` for some sections.

import { operations } from "./operations.js";
import { payloads } from "./payloads.js";

const wanted = process.argv.slice(2);
for (const [name, run] of Object.entries({ payloads, operations })) {
  if (wanted.length === 0 || wanted.includes(name)) await run();
}
