version: 1
name: t
params:
  id:
    pattern: "\d+"
