version: 1
name: t
prefix: "{env}:"
entries:
  a: { role: external, key: "a:{id" }
  b: { role: external, key: "b}" }
  c: { role: external, key: "c:{}" }
  e: { role: external, key: "e:{env}" }
  f: { role: external, key: "" }
  g: { role: external, key: "keyplan:{{x}}", prefix: false }
  h: { role: external, key: "h:{user_id}", params: { userid: u8, env: u8 } }
  i: { role: external, key: "i:{x}", params: { x: f64 } }
  j: { role: external, key: "{a}{b}{c}{d}{e}{f}{g}{h}{i}{j}{k}{l}{m}{n}{o}{p}{q}" }
  k: { role: external, key: k, channel: k }
