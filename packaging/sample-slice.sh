#!/bin/sh
# Takes one slice from claim to archive in a throwaway repository, with the trycore on PATH.
# The script plays both the person and the agent, and fails if any step does.
# shellcheck disable=SC2016
set -eu

unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE CLAUDE_PROJECT_DIR TRYCORE_RUNTIME_MODE BUILD_CONFIG_FILE
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
sample=$(mktemp -d)
trap 'cd "$sample" && trycore stop >/dev/null 2>&1; cd / && rm -rf "$sample"' EXIT
trap 'exit 1' INT TERM
cd "$sample"

chapter() {
  printf '\n== %s\n' "$1"
}

# Shows a command, and runs it.
run() {
  printf '\n$'
  for word; do
    case $word in
      *[!A-Za-z0-9_./-]*) printf " '%s'" "$word" ;;
      *) printf ' %s' "$word" ;;
    esac
  done
  echo
  "$@"
}

fail() {
  echo "The sample went wrong: $1" >&2
  exit 1
}

# Asks the guards about a shell command, as Claude Code does before it runs one.
guards_answer() {
  printf '{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"%s"}}' "$1" |
    trycore hook PreToolUse 2>&1
}

git init -q
git symbolic-ref HEAD refs/heads/main
git config user.name Sample
git config user.email sample@example.com
echo 'echo "Hello"' >greet.sh

chapter "You set the repository up, and say what to build"
run trycore init
git add -A
git commit -qm "Set up trycore"
run trycore hub epic add EP-001 --title "Greet by name" --story "greet.sh Ada prints Hello, Ada"

chapter "The agent claims the work"
run trycore ops claim
printf '\nIt tries to commit on main, and the hook answers:\n'
if guards_answer "git commit -am wip"; then fail "a commit on main was allowed"; fi
run git checkout -b feature/ep-001-greet-by-name
guards_answer "git commit -am wip" || fail "a commit on a feature branch was denied"

chapter "It plans, and lists what must be seen working"
run trycore ops gate dor pass --evidence "One story, with an outcome that can be tested"
run trycore ops phase change
echo '[{"item_id": "greets", "kind": "hu_ac", "ref": "greet.sh"}]' | run trycore ops wiring seed --file -
run trycore ops gate coherence_link pass --evidence "The story changes greet.sh and test.sh"

chapter "It writes a failing test, then the code"
run trycore ops phase red
echo 'test "$(sh greet.sh Ada)" = "Hello, Ada"' >test.sh
if sh test.sh; then fail "the test passed before the change"; fi
run trycore ops phase green
echo 'echo "Hello, $1"' >greet.sh
sh test.sh || fail "the test failed after the change"
git add -A
git commit -qm "Greet by name"
run trycore ops checkpoint --note "The test passes; the smoke run is next"
run trycore ops phase refactor
run trycore ops gate tdd pass --evidence "sh test.sh failed before the change, and passes after it"

chapter "It runs the real thing, and closes the last gates"
run trycore ops phase smoke
seen="sh greet.sh Ada printed: $(sh greet.sh Ada)"
run trycore ops gate journey_smoke pass --evidence "$seen"
run trycore ops wiring update greets passing --evidence "$seen"
run trycore ops phase dod
run trycore ops gate wiring_verified pass --evidence "$seen"
run trycore ops gate dod pass --evidence "sh test.sh passes at $(git rev-parse --short HEAD)"
run trycore ops phase pr
run trycore ops submit
run trycore ops archive

chapter "You look at the board"
board=$(run trycore hub board)
echo "$board"
echo "$board" | grep 'EP-001' | grep -qi archived || fail "the board does not show EP-001 archived"
