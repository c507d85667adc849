name: Install Chunkmark
description: Puts `chunkmark` on the path, from this checkout. It saves and restores no cache.
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.12"
    - shell: bash
      run: |
        scripts/install-aged "$RUNNER_TEMP/chunkmark"
        echo "$RUNNER_TEMP/chunkmark/bin" >> "$GITHUB_PATH"
