#!/bin/sh
# One attempt at a build, on the pod that podvigil leased:
#   podvigil run --pool builders --key "$REPOSITORY" --retries 2 -- ./buildx-build.sh -t app --push .
set -eu

# buildx reads BUILDKIT_HOST when a builder is created, so each attempt makes its own and removes it.
builder="podvigil-$POD_UID-$$"
trap 'docker buildx rm "$builder"' EXIT
trap 'exit 143' TERM INT
docker buildx create --name "$builder" --driver remote "$BUILDKIT_HOST"
docker buildx build --builder "$builder" "$@"
