#!/bin/sh
# Works a backlog of three epics in a throwaway repository, with the trycore on PATH.
# The agent is this script, started again as `sample-backlog.sh agent`. No model is asked.
# shellcheck disable=SC2016
set -eu

# What the agent does for the prompt $1.
build() {
    result='{"status": "completed", "summary": "Written by the sample script."}'
    case $1 in
    *'# trycore: task EP-001'*)
        echo 'echo "Hello, $1"' >greet.sh
        echo 'test "$(sh greet.sh Ada)" = "Hello, Ada"' >tests/greet.sh
        ;;
    *'# trycore: task EP-002'*)
        echo 'sh greet.sh "$1" | tr a-z A-Z' >shout.sh
        echo 'test "$(sh shout.sh Ada)" = "HELLO, ADA"' >tests/shout.sh
        ;;
    *'it binds you: A) Goodbye'*)
        echo 'echo "Goodbye, $1"' >part.sh
        echo 'test "$(sh part.sh Ada)" = "Goodbye, Ada"' >tests/part.sh
        ;;
    *)
        result='{"status": "blocked", "summary": "It needs a word.", "questions": [{
            "title": "How do we take leave?", "why_asked": "The epic does not say.",
            "options": [{"letter": "A", "text": "Goodbye"}, {"letter": "B", "text": "See you"}]}]}'
        ;;
    esac
    mkdir -p .trycore/out
    echo "$result" >.trycore/out/result.json
}

# As much of the Agent Client Protocol as one turn needs.
if [ "${1-}" = agent ]; then
    while IFS= read -r line; do
        case $line in
        *'"session/prompt"'*) build "$line" && reply='{"stopReason":"end_turn"}' ;;
        *'"session/new"'*) reply='{"sessionId":"sample"}' ;;
        *'"initialize"'*) reply='{"protocolVersion":1}' ;;
        *) continue ;;
        esac
        id=$(printf '%s\n' "$line" | sed 's/.*"id":\([^,}]*\).*/\1/')
        printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$reply"
    done
    exit
fi

script=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)/${0##*/}
sample=$(mktemp -d)
trap 'cd "$sample/repo" && trycore stop >/dev/null 2>&1; cd / && rm -rf "$sample"' EXIT
trap 'exit 1' INT TERM
mkdir -p "$sample/home" "$sample/repo/tests" "$sample/repo/.trycore"
cd "$sample/repo"

# A home of its own keeps the scripted agent out of your fleet.
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE CLAUDE_PROJECT_DIR TRYCORE_RUNTIME_MODE BUILD_CONFIG_FILE
unset XDG_DATA_HOME XDG_CACHE_HOME
export HOME="$sample/home" GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

# Shows a command line, and runs it.
run() {
    printf '\n$ %s\n' "$1"
    eval "$1"
}

git init -q
git symbolic-ref HEAD refs/heads/main
git config user.name Sample
git config user.email sample@example.com
echo 'echo "Hello"' >greet.sh
echo 'sh greet.sh Ada | grep -q Hello' >tests/runs.sh
echo 'for test in tests/*.sh; do sh "$test" || exit 1; done' >check.sh
printf '[commands]\ntest = "sh check.sh"\n' >.trycore/config.toml
{
    trycore init
    trycore fleet add script -- sh "$script" agent
    trycore agent create script dev
    trycore team create sample
    trycore team domain sample all script/dev
} >/dev/null
git add -A
git commit -qm "Set up trycore"

echo "== A sample backlog. Its agent is a shell script with fixed answers, not a model."
echo "   The hub, the checks and the merge queue are the real ones."
run "trycore add 'Greet by name' --story 'greet.sh Ada prints Hello, Ada'"
run "trycore add 'Shout the greeting' --depends-on EP-001"
run "trycore add 'Take leave'"
run "trycore work --team sample" || [ $? = 4 ]

printf '\n== In the morning you answer the question, and take what has landed\n'
run "$(trycore work status | sed -n 's/^  Next: //p')"
run "trycore work --team sample"
run "git merge --ff-only trycore/landed"
run "sh check.sh && sh shout.sh Ada && sh part.sh Ada"
