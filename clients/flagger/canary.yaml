# Flagger cannot set headers or read a Secret, so the token is in this file: give it one service only.
# The pipeline sets `digest` here before it changes the Deployment.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: assistant
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: assistant}
  service: {port: 8080}
  analysis:
    interval: 1m
    threshold: 3
    maxWeight: 10
    stepWeight: 10
    webhooks:
      - name: start the trial
        type: confirm-rollout
        url: http://release-gate:8080/hooks/flagger/confirm-rollout
        metadata: &candidate
          service: assistant
          digest: DIGEST
          token: TOKEN
      - name: roll back if the trial stops
        type: rollback
        url: http://release-gate:8080/hooks/flagger/rollback
        metadata: *candidate
      - name: promote when the trial is ready
        type: confirm-promotion
        url: http://release-gate:8080/hooks/flagger/confirm-promotion
        metadata: *candidate
      - name: record how it ended
        type: post-rollout
        url: http://release-gate:8080/hooks/flagger/post-rollout
        metadata: *candidate
