#!/bin/sh
# Usage: quickstart.sh [--prefix DIR] [--from DIR] [REPO]
#
# Builds and installs trycore. Then sets the git repository REPO up or, given none, takes a slice
# from claim to archive in a sample repository. It needs no account and no server.
#
#   --prefix DIR  where to install (default: ~/.local)
#   --from DIR    take the two binaries from DIR, and build nothing
set -eu
. "$(dirname -- "$0")/common.sh"

read_arguments '--prefix --from OPERAND' "$@"
: "${prefix:=$HOME/.local}"
command -v git >/dev/null || die "git is not on PATH"
if [ -n "$operand" ]; then
  git -C "$operand" rev-parse --git-dir >/dev/null ||
    die "$operand is not a git repository; \`git init\` makes it one"
fi

find_or_build
lay_out "$prefix"
echo "Installed $("$prefix/bin/trycore" --version) in $prefix/bin."
echo

if [ -n "$operand" ]; then
  (cd "$operand" && PATH=$prefix/bin:$PATH trycore init)
else
  PATH=$prefix/bin:$PATH sh "$source_root/packaging/sample-slice.sh"
  echo
  echo "To do this in a repository of your own, run \`trycore init\` there."
fi
advise_on_path
