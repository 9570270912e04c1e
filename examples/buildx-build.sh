#!/bin/sh
# One attempt at a build, on the pod that podvigil leased:
#   podvigil run --pool builders --key "$REPOSITORY" --wait 10m -- ./buildx-build.sh -t app --push .
# With BUILDKIT_TCP=1 it connects to the pod's own port, and needs no kubectl.
set -eu

# Under --fail-open there may be no pod. The build then goes to buildx's current builder.
[ -n "${POD_UID:-}" ] || exec docker buildx build "$@"

if [ -n "${BUILDKIT_TCP:-}" ]; then
  case $POD_IP in
    *:*) BUILDKIT_HOST="tcp://[$POD_IP]:$POD_PORT" ;;
    *) BUILDKIT_HOST="tcp://$POD_IP:$POD_PORT" ;;
  esac
fi

# buildx reads BUILDKIT_HOST when a builder is created, so each attempt makes its own and removes it.
# Only the build may write to stdout, which can be an archive, and only the build decides the exit code.
builder="podvigil-$POD_UID-$$"
trap 'docker buildx rm "$builder" >&2 || true' EXIT
trap 'exit 143' TERM INT
docker buildx create --name "$builder" --driver remote "$BUILDKIT_HOST" >&2
docker buildx build --builder "$builder" "$@"
