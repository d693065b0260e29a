version: 1
name: t
entries:
  a:
    key: {tenant}:user
