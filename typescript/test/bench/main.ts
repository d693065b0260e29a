// `npm run bench`, or `npm run bench -- payloads` for some sections.

import { wholeJobs as jobs } from "./jobs.js";
import { keys } from "./keys.js";
import { limits } from "./limits.js";
import { messages } from "./messages.js";
import { cluster, operations, others } from "./operations.js";
import { payloads } from "./payloads.js";
import { startup } from "./startup.js";

const wanted = process.argv.slice(2);
const sections = { jobs, keys, payloads, operations, others, cluster, messages, limits, startup };
for (const [name, run] of Object.entries(sections)) {
  if (wanted.length === 0 || wanted.includes(name)) await run();
}
