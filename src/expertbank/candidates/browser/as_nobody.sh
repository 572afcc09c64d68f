#!/bin/sh
# Starts Chromium as nobody. An action runs as root, and a stranger's page should not.
set -eu

# Playwright made the profile and the folder for downloads as root.
for argument in "$@"; do
    case "$argument" in --user-data-dir=*) chown -R nobody "${argument#*=}" ;; esac
done
case "$HOME" in */expertbank-*) chown -R nobody "$HOME" ;; esac
exec setpriv --reuid nobody --regid nogroup --clear-groups --no-new-privs --inh-caps=-all /usr/bin/chromium "$@"
