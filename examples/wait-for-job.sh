#!/bin/sh
# Waits until a Job has succeeded, or says why it cannot:  wait-for-job.sh NAMESPACE/NAME
# It needs curl and jq.
set -eu

base=${PODVIGIL_URL:-http://127.0.0.1:7070}
resume=

# One request waits for 25 s at most, so it is repeated until the outcome is known.
while :; do
  answer=$(curl --silent --show-error --max-time 35 --get --config - \
    --data for=succeeded --data-urlencode "resume=$resume" "${base%/}/v1/jobs/${1:?}/wait" <<CONFIG
header = "Authorization: Bearer ${PODVIGIL_TOKEN:-}"
CONFIG
  )
  field() { printf %s "$answer" | jq -r "$1 // empty"; }
  case $(field .outcome) in
    met) exit 0 ;;
    doomed) field '.job.summary, .job.hint' >&2 && exit 1 ;;
    timeout) resume=$(field .resume) ;;
    *) field .detail >&2 && exit 2 ;;
  esac
done
