#!/usr/bin/env bash
# Installs lambda-ship for action.yml. `choose` names the folder and its cache key, and `install` fills the folder.
set -euo pipefail

# What the bundle is made from.
sources=(package.json package-lock.json tsconfig.json bin config src)

fail() {
  echo "::error title=lambda-ship::$1"
  exit 1
}

if command -v sha256sum >/dev/null; then sha256=(sha256sum); else sha256=(shasum -a 256); fi

# Also takes the whole line of a .sha256 file, in either case.
wanted_checksum() {
  local checksum
  read -r checksum _ <<<"$(tr -d '\r' <<<"${INPUT_ARCHIVE_SHA256#sha256:}" | tr A-F a-f)"
  echo "$checksum"
}

sources_checksum() {
  cd "$GITHUB_ACTION_PATH"
  # The bundle holds bytecode for the Node that made it.
  { node --version && find "${sources[@]}" -type f -exec "${sha256[@]}" {} + | LC_ALL=C sort; } | "${sha256[@]}" |
    cut -d ' ' -f 1
}

choose() {
  local checksum cache=false
  [[ $RUNNER_OS != Windows ]] || fail "This action runs on Linux and macOS. On Windows, install the npm tarball."
  [[ $INPUT_CACHE =~ ^(true|false)$ ]] || fail "Set cache to true or false."
  [[ $INPUT_PREVIEW =~ ^(true|false)$ ]] || fail "Set preview to true or false."
  if [[ -n $INPUT_ARCHIVE_URL$INPUT_ARCHIVE_SHA256 ]]; then
    checksum=$(wanted_checksum)
    [[ $INPUT_ARCHIVE_URL =~ ^https?:// ]] || fail "Set archive-url to the archive's https address, or remove archive-sha256."
    [[ $checksum =~ ^[0-9a-f]{64}$ ]] || fail "Set archive-sha256 to the 64 digits in the archive's .sha256 file."
  else
    if ! command -v npm >/dev/null || ! node -e 'process.exit(process.features.require_module ? 0 : 1)'; then
      fail "Building lambda-ship needs npm and Node 20.19, 22.12 or later. Add actions/setup-node before this step, or set archive-url."
    fi
    checksum=$(sources_checksum)
    cache=$INPUT_CACHE
  fi
  local key="lambda-ship-$RUNNER_OS-$RUNNER_ARCH-$checksum"
  printf '%s\n' "key=$key" "home=$RUNNER_TEMP/$key" "cache=$cache" >>"$GITHUB_OUTPUT"
}

download() {
  local actual
  curl --fail --silent --show-error --location --globoff --retry 3 --connect-timeout 30 --max-time 600 \
    --output "$work/archive" --url "$INPUT_ARCHIVE_URL" || fail "The archive could not be downloaded. Check archive-url."
  actual=$("${sha256[@]}" <"$work/archive" | cut -d ' ' -f 1)
  [[ $actual == "$(wanted_checksum)" ]] ||
    fail "The download's SHA-256 is $actual, not archive-sha256. Check that both inputs are of the same archive."
  if ! tar -xzf "$work/archive" -C "$work" || ! "$work/lambda-ship/lambda-ship" --version >/dev/null; then
    fail "The download is not a lambda-ship archive for $RUNNER_OS on $RUNNER_ARCH. Check archive-url."
  fi
}

# In a copy, since the action's checkout may be a folder of the repository that is being deployed.
build() {
  mkdir -p "$work/source" "$work/lambda-ship/node_modules"
  (cd "$GITHUB_ACTION_PATH" && cp -R "${sources[@]}" "$work/source")
  (
    cd "$work/source"
    npm ci --include=dev --include=optional --ignore-scripts --no-audit --no-fund
    node config/bundle.js
    cp -R node_modules/esbuild node_modules/@esbuild ../lambda-ship/node_modules
    cp config/release/launcher.sh ../lambda-ship/lambda-ship
    mv package.json bin dist ../lambda-ship
  )
}

install() {
  if [[ ! -x $INSTALL_HOME/lambda-ship ]]; then
    work=$(mktemp -d "$RUNNER_TEMP/lambda-ship.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    if [[ -n $INPUT_ARCHIVE_URL ]]; then download; else build; fi
    rm -rf "$INSTALL_HOME"
    mv "$work/lambda-ship" "$INSTALL_HOME"
  fi
  if [[ -z $INPUT_ARCHIVE_URL ]]; then
    # It keeps this Node, even if a later step sets up an older one for the functions.
    mkdir -p "$INSTALL_HOME/runtime/bin"
    ln -sf "$(node -p process.execPath)" "$INSTALL_HOME/runtime/bin/node"
  fi
  echo "$INSTALL_HOME" >>"$GITHUB_PATH"
  echo "Installed lambda-ship $("$INSTALL_HOME/lambda-ship" --version)"
}

case $1 in
  choose) choose ;;
  install) install ;;
esac
