#!/bin/sh
# Usage: quickstart.sh [--prefix DIR] [--from DIR] [REPO]
#
# Builds and installs trycore. Then sets the git repository REPO up or, given none, works a small
# backlog in a sample repository, with a script for an agent. It needs no account and no server.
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
  PATH=$prefix/bin:$PATH sh "$source_root/packaging/sample-backlog.sh"
  echo
  echo "To do this in a repository of your own, sign in to an agent CLI and run there:"
  echo "  trycore init; trycore add \"What to build\"; trycore work"
fi
advise_on_path
