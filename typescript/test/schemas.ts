// What the types of `externs.yaml` import.

import { type } from "arktype";
import { z } from "zod";

export const Voice = z.object({
  name: z.string().min(1),
  added: z.coerce.date(),
  speed: z.number().default(1),
  ratings: z.record(z.string(), z.object({ stars: z.number() })),
});

export default type({ tags: "string[]" });

export const Slow = z.string().refine(async () => true);

export const Length = z.string().transform((text) => text.length);
