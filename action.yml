name: envsmith locks
description: Lock a repository's TensorFlow recipes for each of their targets, or check the locks. Needs no GPU.

inputs:
  check:
    description: Only check that the locks are fresh, and fail if one is not.
    default: "true"
  upgrade:
    description: Move the pins to the newest versions that fit. Needs check to be false.
    default: "false"
  commit:
    description: Commit and push the locks that changed. Needs permission to write contents.
    default: "false"
  recipe:
    description: One recipe's name or file. Empty means all of them.
    default: ""
  working-directory:
    description: The folder that holds recipes/ and locks/.
    default: .

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        # The caller's later steps keep their own Python. So each of ours must say where libpython is:
        # this Python finds it by itself only in the tool cache of GitHub's own runners.
        update-environment: false
    - name: Install envsmith
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -m venv "$RUNNER_TEMP/envsmith"
        "$RUNNER_TEMP/envsmith/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Lock
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        CHECK: ${{ inputs.check }}
        UPGRADE: ${{ inputs.upgrade }}
        RECIPE: ${{ inputs.recipe }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        options=(--all)
        if [ -n "$RECIPE" ]; then options=("--recipe=$RECIPE"); fi
        if [ "$CHECK" = true ]; then options+=(--check); fi
        if [ "$UPGRADE" = true ]; then options+=(--upgrade); fi
        "$RUNNER_TEMP/envsmith/bin/envsmith" lock "${options[@]}"
    - name: Commit
      if: inputs.commit == 'true' && inputs.check != 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: |
        git add --all -- locks
        if ! git diff --cached --quiet -- locks; then
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message 'Update the locks' -- locks
          git push
        fi
