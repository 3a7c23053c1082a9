# Include this file, and extend the job, as example-pipeline.yml does. It needs RELEASE_GATE_SOURCE and _RESULTS.
# RELEASE_GATE_REQUIRE, _POLICY, _VARIANT, _IDS, _EXIT_CODE, _SERVICE and _DIGEST are optional.
# A server needs GATE_SERVER and GATE_TOKEN.
.release-gate:
  image: python:3.13
  when: always  # Or a failed test job would skip the gate.
  before_script:
    - pip install --quiet "${RELEASE_GATE_SOURCE:?say where to install the gate from}"
  script:
    # A policy's own rules run on OPA. With a server, they run there.
    - |
      policy=${RELEASE_GATE_POLICY:-}
      if [ -z "${GATE_SERVER:-}${GATE_OPA_URL:-}" ] && ! command -v opa >/dev/null &&
        { [ "${GATE_ENGINE:-}" = opa ] || [ -n "$(find -L "${policy%/policy.yaml}" "${GATE_POLICIES:-}" -name '*.rego' 2>/dev/null)" ]; }; then
        name="opa_linux_$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')_static"
        url="${OPA_MIRROR:-https://github.com/open-policy-agent/opa/releases/download}/v1.17.0/$name"
        folder=$(mktemp -d)
        (cd "$folder" && curl -fsSL --retry 3 -O "$url" -O "$url.sha256" && sha256sum --check --quiet "$name.sha256" && install "$name" opa) || exit 3
        export PATH="$folder:$PATH"
      fi
    # Only the default branch, and branches and tags that are protected, add to a service's history.
    - |
      preview=--preview
      if [ "${CI_COMMIT_BRANCH:-}" = "$CI_DEFAULT_BRANCH" ] || [ "${CI_COMMIT_REF_PROTECTED:-}" = true ]; then
        if [ -z "${CI_MERGE_REQUEST_IID:-}" ]; then preview=""; fi
      fi
    - >-
      gate check --report junit=gate-decision.xml --report html=gate-decision.html --report json=gate-decision.json
      ${RELEASE_GATE_REQUIRE:+"--require=$RELEASE_GATE_REQUIRE"}
      ${RELEASE_GATE_POLICY:+"--policy=$RELEASE_GATE_POLICY"}
      ${RELEASE_GATE_VARIANT:+"--variant=$RELEASE_GATE_VARIANT"}
      ${RELEASE_GATE_SERVICE:+"--service=$RELEASE_GATE_SERVICE"}
      ${RELEASE_GATE_DIGEST:+"--digest=$RELEASE_GATE_DIGEST"}
      ${RELEASE_GATE_IDS:+"--ids=$RELEASE_GATE_IDS"}
      ${RELEASE_GATE_EXIT_CODE:+"--exit-code=$RELEASE_GATE_EXIT_CODE"}
      $preview
      -- "${RELEASE_GATE_RESULTS:?name a result file or a glob}"
  artifacts:
    when: always
    paths: [gate-decision.html, gate-decision.json]
    reports:
      junit: gate-decision.xml
