version: 1
name: t
---
name: u
