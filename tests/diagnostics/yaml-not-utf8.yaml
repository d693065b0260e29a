version: 1
name: café
