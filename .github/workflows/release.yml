# On a tag such as v1.2.3: builds the release, pushes the image and the chart, and attaches the files to a GitHub release.
# The repository variable REGISTRY must hold the host of GitHub's container registry.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  packages: write

concurrency: release-${{ github.ref }}

jobs:
  release:
    # This image has Docker, Helm and gh.
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - name: Name the image
        run: |
          : "${REGISTRY:?Set the repository variable REGISTRY to the host of the container registry}"
          echo "IMAGE=$REGISTRY/${GITHUB_REPOSITORY,,}" >> "$GITHUB_ENV"
          echo "VERSION=${GITHUB_REF_NAME#v}" >> "$GITHUB_ENV"
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - name: Build
        run: |
          npm ci --ignore-scripts
          npm run release -- --tag "$GITHUB_REF_NAME" --image "$IMAGE"
          docker build -f infra/Dockerfile -t "$IMAGE:$VERSION" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          test "$(docker run --rm "$IMAGE:$VERSION" --version)" = "$VERSION"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          helm registry login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker push "$IMAGE:$VERSION"
          helm push "release/podvigil-chart-$VERSION.tgz" "oci://$IMAGE/charts"
          gh release create "$GITHUB_REF_NAME" release/* --repo "$GITHUB_REPOSITORY" --verify-tag \
            --notes "Read [the changelog]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md) before you upgrade."
