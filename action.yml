name: keyplan
description: Checks a Redis registry, its generated files, the code around it, and whether a change is safe to deploy.

inputs:
  working-directory:
    description: The folder to run in. The other paths are relative to it.
    default: .
  registry:
    description: The registry's file. If empty, schema/registry.yaml in the working directory or above it.
    default: ""
  commands:
    description: Which of check, gen, scan and diff to run.
    default: check gen scan diff
  scan-paths:
    description: The files and folders to scan, one on each line.
    default: .
  base:
    description: The branch, tag, commit hash or file that diff compares with. If empty, the event decides.
    default: ""
  fail-on:
    description: Which changes fail diff. One of breaking, ordered and never.
    default: breaking
  deny-warnings:
    description: Whether a warning of check or scan fails the step.
    default: "false"

outputs:
  verdict:
    description: The verdict of diff. Empty if nothing was compared.
    value: ${{ steps.run.outputs.verdict }}
  report:
    description: The path of a file with the Markdown of diff. Empty if nothing was compared.
    value: ${{ steps.run.outputs.report }}

runs:
  using: composite
  steps:
    - id: binary
      name: Name the cached binary
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action/cache-key"

    - id: cache
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.binary.outputs.key }}
        path: ${{ steps.binary.outputs.folder }}

    - id: build
      name: Build keyplan
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        FOLDER: ${{ steps.binary.outputs.folder }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/build"

    # Saved before the checks, so that a failing job keeps the binary too.
    - uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      if: steps.cache.outputs.cache-hit != 'true'
      with:
        key: ${{ steps.binary.outputs.key }}
        path: ${{ steps.binary.outputs.folder }}

    - id: run
      name: Run keyplan
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        REGISTRY: ${{ inputs.registry }}
        COMMANDS: ${{ inputs.commands }}
        SCAN_PATHS: ${{ inputs.scan-paths }}
        BASE: ${{ inputs.base }}
        FAIL_ON: ${{ inputs.fail-on }}
        DENY_WARNINGS: ${{ inputs.deny-warnings }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        PULL_BASE: ${{ github.event.pull_request.base.sha }}
        PUSH_BASE: ${{ github.event.before }}
        QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/run"
