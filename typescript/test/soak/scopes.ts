// Scopes and the near cache at work.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import * as k from "../generated/roles.js";
import { now, type World } from "./world.js";

/** No read returns a value from before an invalidation that has ended, not even from memory. */
export async function scopes(world: World): Promise<void> {
  const tenant = "soak";
  const [scope, seats] = [k.tenantData({ tenant }), k.seats({ tenant })];
  const account = k.account({ tenant, id: "a" });
  const invalidated = world.mustRecover("invalidations of a scope");
  const held = world.mustRecover("the near cache");
  const cache = await k.pushCache.connect(world.db);
  /** The row of the source, and the least version that a read may give. */
  let [version, floor] = [0, 0];
  world.keys.push(scope.key, account.key, seats.key);

  world.repeat(900, async () => {
    const [began, { db }] = [now(), world];
    version += 1;
    await world.untilOk(() => scope.invalidate(db));
    floor = version;
    invalidated(began);
    await world.giveWay(began);
  });

  const load = async () => {
    const read = version;
    await sleep(world.random(80));
    return read;
  };
  const reads: Record<string, (began: number) => Promise<number | undefined>> = {
    string: () => account.getOrLoad(world.db, load),
    set: async () => (await seats.getOrLoad(world.db, async () => [await load()]))[0],
    async near(began) {
      await cache.sync();
      const { hits } = cache.stats();
      const found = await cache.getOrLoad(account, load);
      if (cache.stats().hits > hits) held(began);
      return found;
    },
  };
  for (const [how, read] of Object.entries(reads)) {
    world.repeat(300, async () => {
      const [began, least] = [now(), floor];
      const result = await world.call(read(began));
      assert.ok(result || began < world.rotationUntil, `a ${how} read in a scope has failed`);
      const isCurrent = (result?.value ?? least) >= least;
      assert.ok(isCurrent || began < world.splitUntil, `a ${how} read in a scope was old`);
      world.count("reads in a scope checked");
    });
  }
}
