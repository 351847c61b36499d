#!/bin/sh
# Usage: check.sh
#
# On Debian: installs trycore by `cargo install --git` of this checkout's last commit, from the
# tarball and from the .deb's contents, and takes the sample slice through each.
# The daemon is built unoptimised, from the dependencies that the tests are built from.
set -eu
. "$(dirname -- "$0")/common.sh"

read_arguments '' "$@"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Cargo shares what it compiles on the way, and leaves alone the binaries that tests may be running.
export CARGO_BUILD_BUILD_DIR="${CARGO_BUILD_BUILD_DIR:-$target_dir}"
target_dir=$work/target

cargo install --debug --locked --git "file://$source_root" --rev "$(git -C "$source_root" rev-parse HEAD)" \
  --target-dir "$target_dir" --root "$work/cargo" trycore trycored
# The packages take the daemon that cargo has just built: building it again would take minutes.
mkdir "$work/built"
build_shim "$work/built"
cp "$work/cargo/bin/trycored" "$work/built"
sh "$source_root/packaging/package.sh" --from "$work/built" --out "$work/packages"
cp "$source_root/packaging/sample-slice.sh" "$work"
cd "$work"
(cd packages && sha256sum --check SHA256SUMS)

# Runs the sample with nothing of the checkout, and no other trycore, in reach.
main_job() {
  home=$(mktemp -d "$work/home.XXXXXX")
  [ -x "$1/bin/trycore" ] || die "$2 has no bin/trycore"
  env -i PATH="$1/bin:/usr/bin:/bin" HOME="$home" TRYCORE_RUNTIME_DIR="$home/run" \
    sh sample-slice.sh >log 2>&1 || { cat log; die "the sample failed with $2"; }
  echo "The sample slice was archived with $2."
}

has() {
  for file; do
    [ -s "$file" ] || die "${file#"$work"/} is missing"
  done
}

main_job "$work/cargo" "cargo install"

mkdir tarball
tar -xzf packages/*.tar.gz --strip-components=1 -C tarball
has tarball/share/man/man1/trycore.1 tarball/share/bash-completion/completions/trycore \
  tarball/share/zsh/site-functions/_trycore tarball/share/fish/vendor_completions.d/trycore.fish \
  tarball/share/trycore/plugin/hooks/hooks.json
if ldd tarball/bin/trycore 2>&1 | grep -q libc; then
  die "the shim in the tarball is not static"
fi
main_job "$work/tarball" "the tarball"

dpkg-deb --extract packages/*.deb deb
has deb/usr/share/man/man1/trycore-init.1.gz deb/usr/share/zsh/vendor-completions/_trycore \
  deb/usr/share/doc/trycore/copyright
[ "trycore $(dpkg-deb --field packages/*.deb Version)" = "$(deb/usr/bin/trycore --version)" ] ||
  die "the .deb and its program differ in version"
main_job "$work/deb/usr" "the .deb"
