#!/bin/sh
# Usage: install.sh [--prefix DIR] [--from DIR]
#
# Builds trycore and trycored and installs them in DIR/bin, with shell completions and man pages.
#
#   --prefix DIR  where to install (default: ~/.local)
#   --from DIR    take the two binaries from DIR, and build nothing
set -eu
. "$(dirname -- "$0")/common.sh"

read_arguments '--prefix --from' "$@"
: "${prefix:=$HOME/.local}"
find_or_build
lay_out "$prefix"
echo "Installed $("$prefix/bin/trycore" --version) in $prefix/bin."
advise_on_path
