# Include this file, and extend the job:
#
#   gate:
#     extends: .release-gate
#     needs: [evaluate]
#     variables:
#       RELEASE_GATE_SOURCE: git+https://HOST/PATH/TO/THIS/REPOSITORY@COMMIT
#       RELEASE_GATE_RESULTS: results/*.xml
#       RELEASE_GATE_REQUIRE: required.txt
#
# RELEASE_GATE_POLICY, _VARIANT, _SERVICE and _DIGEST are optional. A server needs GATE_SERVER and GATE_TOKEN.
# A merge request's pipeline is a preview.
.release-gate:
  image: python:3.13
  before_script:
    - pip install --quiet "${RELEASE_GATE_SOURCE:?say where to install the gate from}"
  script:
    - >-
      gate check --report junit=gate-decision.xml --report html=gate-decision.html --report json=gate-decision.json
      ${RELEASE_GATE_REQUIRE:+"--require=$RELEASE_GATE_REQUIRE"}
      ${RELEASE_GATE_POLICY:+"--policy=$RELEASE_GATE_POLICY"}
      ${RELEASE_GATE_VARIANT:+"--variant=$RELEASE_GATE_VARIANT"}
      ${RELEASE_GATE_SERVICE:+"--service=$RELEASE_GATE_SERVICE"}
      ${RELEASE_GATE_DIGEST:+"--digest=$RELEASE_GATE_DIGEST"}
      ${CI_MERGE_REQUEST_IID:+--preview}
      -- "${RELEASE_GATE_RESULTS:?name a result file or a glob}"
  artifacts:
    when: always
    paths: [gate-decision.html, gate-decision.json]
    reports:
      junit: gate-decision.xml
