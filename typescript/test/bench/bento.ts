import { BentoCache, bentostore } from "bentocache";
import { redisDriver } from "bentocache/drivers/redis";

/** bentocache on Redis alone, with its default settings. It validates nothing. */
export function bento(url: string) {
  const { hostname: host, port } = new URL(url);
  const redis = bentostore().useL2Layer(redisDriver({ connection: { host, port: Number(port) } }));
  return new BentoCache({ default: "redis", stores: { redis } });
}
