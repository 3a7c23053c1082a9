# In a Rollout's canary strategy, each with the arguments service and digest:
#
#   analysis: release-gate-stay, in the background
#   steps:    release-gate-start, setWeight, release-gate-wait, release-gate-promote
---
# Starts the trial. A held or unknown digest fails.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: release-gate-start
spec:
  args:
    - name: service
    - name: digest
    - name: token
      valueFrom:
        secretKeyRef: {name: release-gate-token, key: token}
  metrics:
    - name: start
      successCondition: result.ok == true
      provider:
        web:
          method: POST
          url: http://release-gate:8080/hooks/argo/start
          body: '{"service": "{{ args.service }}", "digest": "{{ args.digest }}"}'
          headers:
            - {key: Authorization, value: "Bearer {{ args.token }}"}
---
# Aborts the rollout when the trial stops.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: release-gate-stay
spec:
  args:
    - name: service
    - name: digest
    - name: token
      valueFrom:
        secretKeyRef: {name: release-gate-token, key: token}
  metrics:
    - name: stay
      interval: 30s
      successCondition: result.ok == true
      provider:
        web:
          url: "http://release-gate:8080/hooks/argo/stay?service={{ args.service }}&digest={{ args.digest }}"
          headers:
            - {key: Authorization, value: "Bearer {{ args.token }}"}
---
# Polls until the trial is no longer waiting. It needs Argo Rollouts 1.8.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: release-gate-wait
spec:
  args:
    - name: service
    - name: digest
    - name: token
      valueFrom:
        secretKeyRef: {name: release-gate-token, key: token}
  metrics:
    - name: wait
      interval: 1m
      count: 10080
      failureLimit: -1
      consecutiveSuccessLimit: 1
      successCondition: result.state != "waiting"
      provider:
        web:
          url: "http://release-gate:8080/hooks/argo/trial?service={{ args.service }}&digest={{ args.digest }}"
          headers:
            - {key: Authorization, value: "Bearer {{ args.token }}"}
---
# Records the promotion. It fails unless the trial is ready and the rules still pass.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: release-gate-promote
spec:
  args:
    - name: service
    - name: digest
    - name: token
      valueFrom:
        secretKeyRef: {name: release-gate-token, key: token}
  metrics:
    - name: promote
      successCondition: result.ok == true
      provider:
        web:
          method: POST
          url: http://release-gate:8080/hooks/argo/promote
          body: '{"service": "{{ args.service }}", "digest": "{{ args.digest }}"}'
          headers:
            - {key: Authorization, value: "Bearer {{ args.token }}"}
