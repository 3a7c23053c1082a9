# Tells the gate of an abort, which no analysis does. Merge these keys into the controller's ConfigMap, and put a token
# in the Secret argo-rollouts-notification-secret, under the key release-gate-token.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argo-rollouts-notification-configmap
  namespace: argo-rollouts
data:
  service.webhook.release-gate: |
    url: http://release-gate.release-gate.svc:8080
    headers:
      - {name: Authorization, value: Bearer $release-gate-token}
  # Not on the phase, since a Rollout is also Degraded when its spec is invalid or its stable pods are not ready.
  # With progressDeadlineAbort, Argo also aborts one that is fully promoted, and goes on serving it.
  trigger.on-release-gate-abort: |
    - when: rollout.status.abort == true && rollout.status.currentPodHash != rollout.status.stableRS
      send: [release-gate-end]
  template.release-gate-end: |
    webhook:
      release-gate:
        method: POST
        path: /hooks/argo/end
        body: >-
          {"service": "{{ .rollout.metadata.name }}",
          "digest": "{{ (index .rollout.spec.template.spec.containers 0).image }}",
          "environment": "{{ index .rollout.metadata.annotations "release-gate/environment" }}",
          "checksum": "{{ .rollout.status.currentPodHash }}", "phase": "Degraded"}
