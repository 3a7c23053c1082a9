#!/usr/bin/env bash
# Runs `gate check` or `gate submit` on the action's inputs, and exits as it does.
set -euo pipefail

if [ -n "$INPUT_SERVER" ]; then export GATE_SERVER="$INPUT_SERVER"; fi
if [ -n "$INPUT_AUDIENCE" ]; then export GATE_OIDC_AUDIENCE="$INPUT_AUDIENCE" GATE_TOKEN=""; fi
if [ -n "$INPUT_TOKEN" ]; then export GATE_TOKEN="$INPUT_TOKEN"; fi
if [ -z "${GATE_SERVER:-}${GATE_LEDGER:-}" ]; then
  echo "::warning title=Release gate::No server is set, so this decision knows no history, and its record ends with the job."
fi

# A policy's own rules run on OPA. With a server, they run there.
policy=$INPUT_POLICY
if [ -z "${GATE_SERVER:-}${GATE_OPA_URL:-}" ] && ! command -v opa >/dev/null &&
  { [ "${GATE_ENGINE:-}" = opa ] || [ -n "$(find -L "${policy%/policy.yaml}" "${GATE_POLICIES:-}" -name '*.rego' 2>/dev/null)" ]; }; then
  name="opa_linux_$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')_static"
  url="${OPA_MIRROR:-https://github.com/open-policy-agent/opa/releases/download}/v1.17.0/$name"
  folder=$(mktemp -d)
  (cd "$folder" && curl -fsSL --retry 3 -O "$url" -O "$url.sha256" && sha256sum --check --quiet "$name.sha256" && install "$name" opa) || exit 3
  export PATH="$folder:$PATH"
fi

arguments=()
switch() {
  case "$2" in
    true) arguments+=("--$1") ;;
    false) ;;
    *) echo "The input '$1' must be true or false." >&2 && exit 2 ;;
  esac
}
case "$GITHUB_EVENT_NAME" in
  pull_request* | merge_group) switch preview "${INPUT_PREVIEW:-true}" ;;
  *) switch preview "${INPUT_PREVIEW:-false}" ;;
esac
switch submitted "${INPUT_SUBMITTED:-false}"
for name in require policy variant ids incomplete exit-code service digest suite shard wait; do
  variable="INPUT_$(tr 'a-z-' 'A-Z_' <<<"$name")"
  if [ -n "${!variable}" ]; then arguments+=("--$name=${!variable}"); fi
done
arguments+=(--)
while read -r pattern; do
  if [ -n "$pattern" ]; then arguments+=("$pattern"); fi
done <<<"$INPUT_RESULTS"

if [ -n "$INPUT_SUITE" ]; then
  answer=$(gate submit --format json "${arguments[@]}")
  id=$(python -c 'import json, sys; print(json.load(sys.stdin)["submission"]["id"])' <<<"$answer")
  echo "id=$id" >>"$GITHUB_OUTPUT"
  echo "The results are recorded as $id. Nothing is decided yet." | tee -a "$GITHUB_STEP_SUMMARY"
  exit
fi

reports=$(mktemp -d "$RUNNER_TEMP/gate-XXXXXX")
status=0
gate check --report "markdown=$reports/decision.md" --report "json=$reports/decision.json" \
  --report "html=$reports/decision.html" "${arguments[@]}" || status=$?

if [ -f "$reports/decision.json" ]; then
  cat "$reports/decision.md" >>"$GITHUB_STEP_SUMMARY"
  python -c 'import json, sys; d = json.load(sys.stdin); print("id=" + d["id"], "decision=" + d["decision"], sep="\n")' \
    <"$reports/decision.json" >>"$GITHUB_OUTPUT"
  echo "reports=$reports" >>"$GITHUB_OUTPUT"
else
  printf '## Release gate: no decision\n\nThe log of this step says why.\n' >>"$GITHUB_STEP_SUMMARY"
fi
exit "$status"
