#!/bin/sh
# Usage: package.sh [--out DIR] [--from DIR]
#
# Builds a tarball, a .deb where there is dpkg-deb, and their SHA256SUMS, for this machine's system.
#
#   --out DIR   where to put them (default: target/packages)
#   --from DIR  take the two binaries from DIR, and build nothing
set -eu
. "$(dirname -- "$0")/common.sh"

read_arguments '--out --from' "$@"
: "${out:=$target_dir/packages}"
find_or_build
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

version=$("$from/trycored" --version)
version=${version##* }
bundle=trycore-$version-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')
tree=$work/$bundle

assemble() {
  lay_out "$tree"
  mkdir -p "$tree/share/doc/trycore" "$tree/share/trycore"
  cp "$source_root/LICENSE" "$tree/share/doc/trycore/copyright"
  cp -R "$source_root/README.md" "$source_root/docs" "$tree/share/doc/trycore"
  cp -R "$source_root/packaging/.claude-plugin" "$tree/share/trycore"
  "$from/trycored" generate plugin "$tree/share/trycore/plugin"
}

build_tarball() {
  # Unpacked by root, the files must not belong to whoever has the builder's uid.
  if tar --version | grep -q GNU; then set -- --owner=0 --group=0; else set -- --uid 0 --gid 0; fi
  tar -czf "$work/packages/$bundle.tar.gz" "$@" -C "$work" "$bundle"
}

build_deb() {
  architecture=$(dpkg --print-architecture)
  glibc=$(getconf GNU_LIBC_VERSION)
  mkdir -p "$work/deb/DEBIAN"
  mv "$tree" "$work/deb/usr"
  gzip -9n "$work/deb/usr/share/man/man1"/*.1
  mv "$work/deb/usr/share/zsh/site-functions" "$work/deb/usr/share/zsh/vendor-completions"
  cat >"$work/deb/DEBIAN/control" <<END
Package: trycore
Version: $version
Architecture: $architecture
Maintainer: trycore maintainers
Installed-Size: $(du -sk "$work/deb/usr" | cut -f1)
Depends: libc6 (>= ${glibc##* }), libgcc-s1, git
Recommends: ca-certificates
Section: devel
Priority: optional
Description: guards, leases and gates for coding agents
 A daemon for each repository, and the shim that an agent's hooks call.
END
  dpkg-deb --root-owner-group -Zgzip --build "$work/deb" \
    "$work/packages/trycore_${version}_$architecture.deb" >/dev/null
}

mkdir -p "$out" "$work/packages"
assemble
build_tarball
if command -v dpkg-deb >/dev/null; then build_deb; else echo "No dpkg-deb, so no .deb." >&2; fi
cd "$work/packages"
if command -v sha256sum >/dev/null; then sums=$(sha256sum -- *); else sums=$(shasum -a 256 -- *); fi
echo "$sums" >SHA256SUMS
for file in *; do
  mv -f "$file" "$out"
  echo "$out/$file"
done
