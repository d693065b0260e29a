import { connect } from "keyplan-runtime";
import { serve } from "../../dist/service.js";

export const dynamic = "force-dynamic";

export async function GET() {
  globalThis.db ??= connect(process.env.REDIS_URL);
  return new Response(await serve(globalThis.db));
}
