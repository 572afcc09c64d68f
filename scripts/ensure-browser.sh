#!/bin/sh
# The browser tests need a Chromium: one on PATH, else Playwright's own, else the system's package.
set -eu

for name in chromium chromium-browser google-chrome; do
    command -v "$name" >/dev/null && exit 0
done
.venv/bin/playwright install chromium && exit 0
if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive exec apt-get install -qq -y chromium chromium-headless-shell libatomic1
fi
echo "No Chromium was found and none could be installed. Install it with your package manager, then run this again." >&2
exit 1
