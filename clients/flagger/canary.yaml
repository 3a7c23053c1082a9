# Flagger cannot set headers or read a Secret, so the token is in this file: give it one service only.
# Change `digest` here and the Deployment's image together.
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
        url: http://release-gate.release-gate.svc:8080/hooks/flagger/confirm-rollout?replace=true
        metadata: &candidate
          service: assistant
          environment: production
          digest: DIGEST
          token: TOKEN
          # When only a Secret, a ConfigMap or the pod's settings change, say what. One text serves once.
          same_image: ""
      - name: check the revision
        type: pre-rollout
        # A revision that comes in mid-canary and lacks an approval fails here. With steps of traffic, and never in
        # an A/B or blue/green release, add ?traffic_waits=true, and it waits at the next hook.
        url: http://release-gate.release-gate.svc:8080/hooks/flagger/pre-rollout
        # Each call that gets no answer counts as a failed check.
        retries: 7
        metadata: *candidate
      - name: send traffic only in a trial
        type: confirm-traffic-increase
        url: http://release-gate.release-gate.svc:8080/hooks/flagger/confirm-traffic-increase
        metadata: *candidate
      - name: roll back if the trial stops
        type: rollback
        url: http://release-gate.release-gate.svc:8080/hooks/flagger/rollback
        metadata: *candidate
      - name: promote when the trial is ready
        type: confirm-promotion
        url: http://release-gate.release-gate.svc:8080/hooks/flagger/confirm-promotion
        metadata: *candidate
      - name: record how it ended
        type: post-rollout
        url: http://release-gate.release-gate.svc:8080/hooks/flagger/post-rollout
        # Flagger sends this once. Seven retries last a minute and a half.
        retries: 7
        metadata: *candidate
