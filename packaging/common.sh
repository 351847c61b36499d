# Shared by the scripts in this folder, which source it.
# shellcheck shell=sh disable=SC2034,SC2088,SC3013

source_root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the comment that opens the running script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
}

absolute() {
  case $1 in
    /*) printf '%s\n' "$1" ;;
    '~' | '~/'*) printf '%s\n' "$HOME${1#?}" ;;
    *) printf '%s\n' "$PWD/$1" ;;
  esac
}

# read_arguments 'OPTION...' ARG...: sets $prefix, $from or $out for each option that the script
# takes, all of which name a folder, and $operand if the list has the word OPERAND.
read_arguments() {
  known=" $1 "
  shift
  prefix='' from='' out='' operand=''
  while [ $# -gt 0 ]; do
    case $1 in
      -h | --help) usage; exit ;;
      --*=*) option=${1%%=*} value=${1#*=} ;;
      -*) option=$1 value=${2-}; [ $# -lt 2 ] || shift ;;
      *) option=OPERAND value=$1 ;;
    esac
    case $known in
      *" $option "*) [ -n "$value" ] || die "$option needs a folder" ;;
      *) [ "$option" = OPERAND ] || value=$option; die "unexpected '$value'; see --help" ;;
    esac
    case $option in
      --prefix) prefix=$(absolute "$value") ;;
      --from) from=$(absolute "$value") ;;
      --out) out=$(absolute "$value") ;;
      *) [ -z "$operand" ] || die "unexpected '$value'; see --help"; operand=$(absolute "$value") ;;
    esac
    shift
  done
}

target_dir=$(absolute "${CARGO_TARGET_DIR:-$source_root/target}")

# cargo_with PROFILE build|rustc PACKAGE [ARG...]
cargo_with() (
  profile=$1 verb=$2 package=$3
  shift 3
  cd "$source_root" &&
    cargo "$verb" --profile "$profile" --locked --target-dir "$target_dir" --package "$package" "$@"
)

# Builds both binaries, unless --from named a folder that has them, and leaves that folder in $from.
find_or_build() {
  if [ -z "$from" ]; then
    command -v cargo >/dev/null || die "cargo is not on PATH; install Rust from https://rustup.rs"
    cargo_with release build trycored
    from=$target_dir/release
    build_shim "$from"
  fi
  for name in trycore trycored; do
    [ -x "$from/$name" ] || die "there is no program $from/$name"
  done
}

# build_shim FOLDER: starting a C library would cost a hook more than all of its work, and loading
# shared ones more again.
build_shim() {
  static='-C target-feature=+crt-static -C relocation-model=static'
  # shellcheck disable=SC2086
  if [ "$(uname -sm)" = 'Linux x86_64' ] &&
    cargo_with bare rustc trycore --no-default-features --features bare -- $static -C link-arg=-nostartfiles -C link-arg=-nostdlib; then
    install -m 755 "$target_dir/bare/trycore" "$1"
    return
  fi
  # shellcheck disable=SC2086
  if ! { [ "$(uname -s)" = Linux ] && cargo_with shim rustc trycore -- $static; }; then
    [ "$(uname -s)" != Linux ] || echo "No static C library was found, so hooks will start a little more slowly." >&2
    cargo_with shim build trycore
  fi
  install -m 755 "$target_dir/shim/trycore" "$1"
}

# Puts everything under the prefix $1. Renaming leaves a daemon that is running undisturbed.
lay_out() {
  mkdir -p "$1/bin" || die "cannot write in $1; choose another folder with --prefix"
  for name in trycored trycore; do
    install -m 755 "$from/$name" "$1/bin/.$name.new" ||
      die "cannot write in $1/bin; choose another folder with --prefix"
    mv -f "$1/bin/.$name.new" "$1/bin/$name"
  done
  "$1/bin/trycored" generate completions "$1/share"
  "$1/bin/trycored" generate man "$1/share/man/man1"
}

advise_on_path() {
  found=$(command -v trycore) || found=''
  if ! [ "$found" -ef "$prefix/bin/trycore" ]; then
    echo
    [ -z "$found" ] || echo "Another trycore comes first on your PATH: $found"
    echo "Hooks find trycore on PATH. Run this, and add it to your shell's profile:"
    echo "  export PATH=\"$prefix/bin:\$PATH\""
  fi
}
