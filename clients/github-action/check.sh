#!/usr/bin/env bash
# Runs `gate check` on the action's inputs, and exits as it does.
set -euo pipefail

reports=$(mktemp -d "$RUNNER_TEMP/gate-XXXXXX")
arguments=(--report "markdown=$reports/decision.md" --report "json=$reports/decision.json" --report "html=$reports/decision.html")
for name in require policy variant incomplete service digest; do
  variable="INPUT_$(tr '[:lower:]' '[:upper:]' <<<"$name")"
  if [ -n "${!variable:-}" ]; then arguments+=("--$name=${!variable}"); fi
done
case "${INPUT_PREVIEW:-}" in
  true) arguments+=(--preview) ;;
  false | "") ;;
  *) echo "The input 'preview' must be true or false." >&2 && exit 2 ;;
esac
arguments+=(--)
while read -r pattern; do
  if [ -n "$pattern" ]; then arguments+=("$pattern"); fi
done <<<"$INPUT_RESULTS"

status=0
gate check "${arguments[@]}" || status=$?

if [ -f "$reports/decision.json" ]; then
  cat "$reports/decision.md" >>"$GITHUB_STEP_SUMMARY"
  python -c 'import json, sys; d = json.load(sys.stdin); print("id=" + d["id"], "decision=" + d["decision"], sep="\n")' \
    <"$reports/decision.json" >>"$GITHUB_OUTPUT"
  echo "reports=$reports" >>"$GITHUB_OUTPUT"
else
  printf '## Release gate: no decision\n\nThe log of this step says why.\n' >>"$GITHUB_STEP_SUMMARY"
fi
exit "$status"
