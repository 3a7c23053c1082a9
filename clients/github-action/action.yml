name: Release gate
description: Decides whether a candidate may go to a limited trial. The step fails on a hold.
inputs:
  results:
    description: Result files or globs, one a line.
    required: true
  require:
    description: The file that lists the required case IDs.
  policy:
    description: A policy's folder or name.
  variant:
    description: The provider or prompt to read, in a file with several.
  incomplete:
    description: Why the run was cut short, if it was.
  service:
    description: The service. It needs `server` and `digest`.
  digest:
    description: The candidate's digest.
  preview:
    description: With `true`, the decision adds nothing to history.
  server:
    description: The gate's address. Without it the gate runs in the job.
  token:
    description: A bearer token or an OIDC token for that server.
outputs:
  decision:
    description: The decision in words. Empty if there is none.
    value: ${{ steps.check.outputs.decision }}
  id:
    description: The decision's ID.
    value: ${{ steps.check.outputs.id }}
  reports:
    description: The folder that has decision.json and decision.html.
    value: ${{ steps.check.outputs.reports }}
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/gate-venv"
        cd "$GITHUB_ACTION_PATH/../.."
        "$RUNNER_TEMP/gate-venv/bin/pip" install --quiet --constraint requirements.txt .
    - id: check
      shell: bash
      # Inputs go through the environment, so that none is ever read as shell code.
      env:
        INPUT_RESULTS: ${{ inputs.results }}
        INPUT_REQUIRE: ${{ inputs.require }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_VARIANT: ${{ inputs.variant }}
        INPUT_INCOMPLETE: ${{ inputs.incomplete }}
        INPUT_SERVICE: ${{ inputs.service }}
        INPUT_DIGEST: ${{ inputs.digest }}
        INPUT_PREVIEW: ${{ inputs.preview }}
        GATE_SERVER: ${{ inputs.server }}
        GATE_TOKEN: ${{ inputs.token }}
      run: PATH="$RUNNER_TEMP/gate-venv/bin:$PATH" bash "$GITHUB_ACTION_PATH/check.sh"
