# Locks every recipe on a push and commits the result. A fork's pull request is only checked.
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
