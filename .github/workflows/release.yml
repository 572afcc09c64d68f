name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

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

  image:
    name: Publish a prebuilt image
    needs: checks
    strategy:
      matrix:
        include:
          - { file: Dockerfile, suffix: "" }
          - { file: grade.Dockerfile, suffix: -grade }
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write # the image
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build, check the version and push
        env:
          TOKEN: ${{ github.token }}
          FILE: ${{ matrix.file }}
          SUFFIX: ${{ matrix.suffix }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}$SUFFIX"
          version="${GITHUB_REF_NAME#v}"
          docker build --file "$FILE" --build-arg BYTECODE=--compile --tag "$image:$version" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
          built="$(docker run --rm --entrypoint /opt/expertbank/bin/expertbank "$image:$version" --version)"
          if [ "$built" != "expertbank $version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but the package says $built."
            exit 1
          fi
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker push "$image:$version"
          echo "Pin it as \`docker://$(docker inspect --format '{{index .RepoDigests 0}}' "$image:$version")\`" \
            >>"$GITHUB_STEP_SUMMARY"
