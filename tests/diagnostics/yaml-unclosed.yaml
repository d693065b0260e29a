version: 1
name: [t
