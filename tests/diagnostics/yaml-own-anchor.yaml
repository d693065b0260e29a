version: 1
name: t
x-loop: &a [*a]
