#!/usr/bin/env bash
# Tags a release whose actions pull their images by digest, and moves the major tag to it.
# The pinning commit is on no branch, so the default branch still builds its own Dockerfiles.
set -euo pipefail
version=$1 image=$2 grade_image=$3

pin() {
    [[ $2 =~ ^[a-z0-9./_-]+@sha256:[0-9a-f]{64}$ ]] || { echo "'$2' does not name an image by digest." >&2; exit 1; }
    sed -i -e "/^  # The build context/d" -e "s|^  image: .*Dockerfile\$|  image: docker://$2|" "$1"
    grep -q "image: docker://" "$1"
}

git switch --quiet --detach
pin action.yml "$image"
pin grade/action.yml "$grade_image"
git commit --quiet --all --message "Release $version"
git tag "v$version"
git tag --force "v${version%%.*}" >/dev/null
# Both or neither. Only the major tag may be replaced.
git push --quiet --atomic origin "refs/tags/v$version" "+refs/tags/v${version%%.*}"
