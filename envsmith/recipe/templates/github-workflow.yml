# Locks every recipe on a push and commits the result. A fork's pull request is only checked.
# Then it builds each lock and runs the recipes' smoke commands, unless the variable ENVSMITH_TEST is false.
#
# The repository variable ENVSMITH_REPOSITORY says where envsmith is on GitHub (OWNER/NAME), and
# ENVSMITH_REF which tag or commit of it to use. PyPI's package of that name is an unrelated one.
name: Locks

on:
  push:
    branches: ["**"]
  pull_request:
  workflow_dispatch:
    inputs:
      upgrade:
        description: Move the pins to the newest versions that fit
        type: boolean
        default: false

permissions:
  contents: write

concurrency: locks-${{ github.ref }}

env:
  ACTION_REPOSITORY: ${{ vars.ENVSMITH_REPOSITORY }}
  ACTION_REF: ${{ vars.ENVSMITH_REF }}

jobs:
  locks:
    if: github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name != github.repository
    runs-on: ubuntu-latest
    steps:
      - name: Ask where envsmith is
        if: env.ACTION_REPOSITORY == ''
        run: |
          echo "::error::Set the repository variable ENVSMITH_REPOSITORY to envsmith's OWNER/NAME on GitHub."
          exit 1
      - uses: actions/checkout@v4
        with:
          path: team
      - uses: actions/checkout@v4
        with:
          repository: ${{ env.ACTION_REPOSITORY }}
          ref: ${{ env.ACTION_REF }}
          path: envsmith
          persist-credentials: false
      - uses: ./envsmith
        with:
          working-directory: team
          check: ${{ github.event_name == 'pull_request' }}
          upgrade: ${{ inputs.upgrade == true }}
          commit: ${{ github.event_name != 'pull_request' }}

  test:
    needs: locks
    if: vars.ENVSMITH_TEST != 'false'
    runs-on: ubuntu-latest
    # This job runs the packages' and the project's own code, so it may not push.
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          # The branch's newest commit has the locks that the job above made.
          ref: ${{ github.event_name != 'pull_request' && github.ref || '' }}
          path: team
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          repository: ${{ env.ACTION_REPOSITORY }}
          ref: ${{ env.ACTION_REF }}
          path: envsmith
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install envsmith
        run: |
          python -m venv "$RUNNER_TEMP/envsmith"
          "$RUNNER_TEMP/envsmith/bin/python" -m pip install --quiet ./envsmith
      - name: Build each lock and run the smoke commands
        working-directory: team
        env:
          OPTIONS: ${{ vars.ENVSMITH_TEST_OPTIONS || '--no-cache' }}
        run: |
          read -ra options <<< "$OPTIONS"
          "$RUNNER_TEMP/envsmith/bin/envsmith" recipe test "${options[@]}"
