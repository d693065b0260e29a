version: 1
name: externs
output: { typescript: generated/externs.ts }

types:
  Voice: { typescript: ../schemas.js#Voice }
  Tagged: { extern: crate::Tagged, typescript: ../schemas.js#default }
  Slow: { typescript: ../schemas.js#Slow }
  Length: { typescript: ../schemas.js#Length }
  Cast: { fields: { voices: list<Voice> } }

entries:
  voice: { role: kv, key: "voice:{id}", value: Voice, ttl: 1h }
