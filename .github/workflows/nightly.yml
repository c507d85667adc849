# The logic is in `chunkmark nightly`; docs/nightly.md explains it.
name: Nightly
on:
  schedule:
    - cron: "17 1 * * *" # after 00:00 UTC, the cut-off of `latest`, and not on the busy full hour
  workflow_dispatch:

permissions: {}

concurrency:
  group: nightly
  cancel-in-progress: false

defaults:
  run:
    shell: bash

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    outputs:
      jobs: ${{ steps.plan.outputs.jobs }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - id: plan
        run: |
          jobs=$(chunkmark nightly plan)
          echo "jobs=$jobs" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v7
        with:
          name: plan
          path: night/plan.json
          overwrite: true
          retention-days: 7

  work:
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.plan.outputs.jobs) }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Make room for the environments
        if: runner.environment == 'github-hosted'
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
      - uses: ./.github/actions/install
      - uses: actions/download-artifact@v8
        with:
          name: plan
          path: night
      # `timeout` lets a job hand over what it has found before GitHub kills it.
      - run: timeout --kill-after 5m 330m chunkmark nightly work -- "$JOB" >> "$GITHUB_STEP_SUMMARY"
        env:
          JOB: ${{ matrix.job }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: output-${{ matrix.job }}
          path: night/parcels
          overwrite: true
          retention-days: 7

  store:
    needs: [plan, work]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      issues: write
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.ref }} # the branch as it is now
          persist-credentials: false
      - uses: ./.github/actions/install
      # Outside the checkout, so that no job's output can pose as a file of ours.
      - uses: actions/download-artifact@v8
        with:
          pattern: output-*
          path: ${{ runner.temp }}/night/parcels
          merge-multiple: true
      - uses: actions/download-artifact@v8
        with:
          name: plan
          path: ${{ runner.temp }}/night
      - run: |
          gh auth setup-git
          chunkmark nightly store --night "$RUNNER_TEMP/night" --push
        env:
          GH_TOKEN: ${{ secrets.NIGHTLY_PUSH_TOKEN || github.token }} # a protected branch needs the secret
      - run: chunkmark nightly report --night "$RUNNER_TEMP/night" --check >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
        env:
          GITHUB_TOKEN: ${{ github.token }}

  site:
    needs: store
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    outputs:
      artifact: ${{ steps.upload.outputs.artifact_id }}
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.ref }}
          persist-credentials: false
      - uses: ./.github/actions/install
      - run: chunkmark nightly unpack
      - run: chunkmark publish
      # If a measuring job has uploaded an artifact of this name, this step fails and nothing is deployed.
      - id: upload
        uses: actions/upload-pages-artifact@v5
        with:
          name: site-${{ github.run_attempt }}
          path: html

  deploy:
    needs: site
    if: ${{ !cancelled() && needs.site.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write # for the commit that names the deployment
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      # Not actions/deploy-pages, whose second deployment of one commit is ignored.
      - id: deploy
        run: |
          url=$(chunkmark nightly deploy "$ARTIFACT")
          echo "page_url=$url" >> "$GITHUB_OUTPUT"
        env:
          ARTIFACT: ${{ needs.site.outputs.artifact }}
          GITHUB_TOKEN: ${{ github.token }}
