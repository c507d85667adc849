name: Chunkmark
description: Compare a pull request with its base on Zarr workloads, or record their curves over the months.
branding:
  icon: activity
  color: blue
inputs:
  bench:
    description: Regular expressions that choose workloads, one a line. All of the catalogue can take an hour.
    default: ""
  file:
    description: asv benchmark files in your repository, one a line.
    default: ""
  script:
    description: Plain scripts in your repository, one a line, each with its arguments.
    default: ""
  dataset:
    description: The path or URL of a store to open, load and copy.
    default: ""
  with:
    description: Packages to add in their release of each date, one a line.
    default: ""
  dates:
    description: A range of months, such as 2025-01.., to record and publish in place of comparing two commits.
    default: ""
  blame:
    description: With dates, how many of the largest steps to trace to their releases.
    default: "3"
  discover:
    description: >-
      true, or a number of probes, to look for changes with generated workloads.
      Other workloads are then compared only if an input names some.
    default: "false"
  size:
    description: The catalogue's size, small or full.
    default: small
  threshold:
    description: The least change that counts, in percent.
    default: "5"
  check:
    description: Whether a workload that got worse fails the job.
    default: "false"
  stack:
    description: The other packages, the same for both commits, such as latest or 2026-12.
    default: latest
  base:
    description: The commit before. For a pull request, the default is its base as it is now.
    default: HEAD^1
  head:
    description: The commit after. For a pull request, the default is its merge into the base.
    default: HEAD
outputs:
  html:
    description: With dates, the folder of the dashboard.
    value: ${{ runner.temp }}/chunkmark-results/html
  workspace:
    description: With dates, the folder of the results, findings and dashboard.
    value: ${{ runner.temp }}/chunkmark-results
runs:
  using: composite
  steps:
    - uses: actions/checkout@v6
      with:
        path: .chunkmark-subject
        fetch-depth: 0 # a build takes its version from the tags
        persist-credentials: false
    - uses: actions/setup-python@v6
      id: python
      with:
        python-version: "3.12"
        update-environment: false
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: '"$GITHUB_ACTION_PATH/scripts/install-aged" "$RUNNER_TEMP/chunkmark"'
    - if: inputs.dates != ''
      shell: bash
      working-directory: .chunkmark-subject
      env:
        CHUNKMARK: ${{ runner.temp }}/chunkmark/bin/chunkmark
        WORKSPACE: ${{ runner.temp }}/chunkmark-results
        BENCH: ${{ inputs.bench }}
        FILE: ${{ inputs.file }}
        SCRIPT: ${{ inputs.script }}
        DATASET: ${{ inputs.dataset }}
        WITH: ${{ inputs.with }}
        SIZE: ${{ inputs.size }}
        THRESHOLD: ${{ inputs.threshold }}
        DATES: ${{ inputs.dates }}
        BLAME: ${{ inputs.blame }}
      run: '"$GITHUB_ACTION_PATH/scripts/record-curve" >> "$GITHUB_STEP_SUMMARY"'
    - if: inputs.dates == ''
      shell: bash
      working-directory: .chunkmark-subject
      env:
        CHUNKMARK: ${{ runner.temp }}/chunkmark/bin/chunkmark
        BENCH: ${{ inputs.bench }}
        FILE: ${{ inputs.file }}
        SCRIPT: ${{ inputs.script }}
        DATASET: ${{ inputs.dataset }}
        WITH: ${{ inputs.with }}
        DISCOVER: ${{ inputs.discover }}
        SIZE: ${{ inputs.size }}
        THRESHOLD: ${{ inputs.threshold }}
        CHECK: ${{ inputs.check }}
        STACK: ${{ inputs.stack }}
        BASE: ${{ inputs.base }}
        HEAD: ${{ inputs.head }}
      run: '"$GITHUB_ACTION_PATH/scripts/compare-commits" >> "$GITHUB_STEP_SUMMARY"'
