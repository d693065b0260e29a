// The older router gets another copy of the runtime, and shares the `db` of the newer one.

import { serve } from "../../dist/service.js";

export default async function handle(_request, response) {
  response.send(await serve(globalThis.db));
}
