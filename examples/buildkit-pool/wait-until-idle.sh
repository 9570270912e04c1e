#!/bin/sh
# A preStop hook that returns once podvigil has no lease on this pod. It needs only busybox.
#
#   PODVIGIL_URL                        the service
#   PODVIGIL_TOKEN or _TOKEN_FILE       the client token is enough
#   POD_NAMESPACE, POD_NAME, POD_UID    from the downward API
#   GIVE_UP_AFTER                       for how many seconds podvigil may be away (120)
#
# Kubernetes sends SIGTERM when this ends, whatever its exit code, and a failure's message is in the kubelet's log.
set -eu

base=${PODVIGIL_URL:?}
url="${base%/}/v1/pods/${POD_NAMESPACE:?}/${POD_NAME:?}/wait?for=idle&uid=${POD_UID:?}"
away_since=
was_busy=

fail() {
  echo "wait-until-idle: $1" >&2
  exit 1
}

while :; do
  # Before the first request, this lets a pick that was under way become a lease.
  sleep 1

  # The file is read each time, since the token may change during a long wait.
  token=${PODVIGIL_TOKEN:-}
  [ -z "${PODVIGIL_TOKEN_FILE:-}" ] || token=$(cat "$PODVIGIL_TOKEN_FILE")

  # podvigil answers within 25 s. Not every busybox has wget's own -T, and a builder's proxy is for the internet.
  answer=$(timeout 35 wget -q -Y off -O - --header "Authorization: Bearer $token" "$url" 2>&1) || true
  case $answer in
    '{"outcome":"met"'*) exit 0 ;;
    '{"outcome":'*) away_since= was_busy=true ;;
    # The kubelet renews no token of a terminating pod, so one may run out in mid-build. The grace period is then the limit.
    *' 400 '* | *' 401 '* | *' 403 '*) [ -n "$was_busy" ] || fail "podvigil refused the request: $answer" ;;
    *)
      now=$(date +%s)
      [ $((now - ${away_since:=$now})) -lt "${GIVE_UP_AFTER:-120}" ] ||
        fail "podvigil stayed away: ${answer:-no answer}"
      ;;
  esac
done
