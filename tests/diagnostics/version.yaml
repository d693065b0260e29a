version: 2
name: t
