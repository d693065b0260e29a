version: 1
name: t
include: [include-paths.yaml, missing.yaml, "nowhere/*.yaml", "included/[.yaml"]
