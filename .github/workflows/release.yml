name: Release

on:
  workflow_dispatch:

permissions: {}

concurrency:
  group: release

jobs:
  checks:
    name: Lint and test
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: .ci/run

  release:
    name: Publish the images and tag the release
    needs: checks
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write # the tags
      packages: write # the images
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build, push and tag
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          version="$(sed -n 's/^__version__ = "\(.*\)"$/\1/p' src/expertbank/__init__.py)"
          gh auth setup-git
          if [ -n "$(git ls-remote --tags origin "v$version")" ]; then
            echo "::error::$version is released already. Raise __version__ first."
            exit 1
          fi
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          digests=()
          for kind in "" grade; do
            image="ghcr.io/${GITHUB_REPOSITORY,,}${kind:+-$kind}:$version"
            docker build --file "${kind:+$kind.}Dockerfile" --build-arg BYTECODE=--compile --tag "$image" \
              --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
              --label "org.opencontainers.image.revision=$GITHUB_SHA" .
            docker run --rm --entrypoint /opt/expertbank/bin/expertbank "$image" --version
            docker push "$image"
            digests+=("$(docker inspect --format '{{index .RepoDigests 0}}' "$image")")
          done
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          scripts/tag-release.sh "$version" "${digests[@]}"
