version: 1
name: t
entries:
  fine: { role: limit, key: "a:{user}", rate: 100/minute, burst: 5, if_down: allow }
  no_rate: { role: limit, key: "b:{user}", ttl: 1m }
  no_period: { role: limit, key: "c:{user}", rate: 100, if_down: open }
  bad_parts: { role: limit, key: "d:{user}", rate: 0/60 }
  too_many: { role: limit, key: "e:{user}", rate: 2000000000000/1s }
  by_caller: { role: limit, key: "f:{user}", rate: caller, burst: 5 }
  forever: { role: lock, key: "g:{job}", ttl: none }
  brief: { role: lock, key: "h:{job}", ttl: 10ms, value: string }
scripts:
  peek: { lua: "return 1", keys: { limit: fine, lock: brief } }
