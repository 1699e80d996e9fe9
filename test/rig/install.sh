#!/usr/bin/env bash
# Installs the programs that the end-to-end tests and the benchmark drive, from conda-forge, outside the checkout.
set -euo pipefail

rig="${LAMBDA_SHIP_RIG:-${XDG_CACHE_HOME:-$HOME/.cache}/lambda-ship/rig}"
packages=(
  terraform=1.15.5 opentofu=1.11.5 terraform-provider-aws=6.46.0 terraform-provider-archive=2.8.0
  terraform-provider-external=2.4.0
  moto=5.1.22 flask flask-cors minio-server=2025.01.20.14.49.07
  python=3.13 pip uv go-nocgo terragrunt actionlint
)

# Terraform hashes a provider's files in every command, which takes seconds for AWS's 1.3 GB. So the mirror holds only a
# script that starts each provider, with less garbage collection. OpenTofu looks under its own registry's name.
install_mirror() {
  for program in "$rig"/plugins/registry.terraform.io/*/*/*/*/terraform-provider-*; do
    for registry in registry.terraform.io registry.opentofu.org; do
      script="$rig/mirror/$registry/${program#"$rig"/plugins/registry.terraform.io/}"
      [ -x "$script" ] && continue
      mkdir -p "$(dirname "$script")"
      printf '#!/bin/sh\nGOGC=400 exec "%s" "$@"\n' "$program" >"$script"
      chmod +x "$script"
    done
  done
  printf 'provider_installation {\n  filesystem_mirror {\n    path = "%s"\n  }\n}\n' "$rig/mirror" >"$rig/terraformrc"
}

# Each script in tools/ fills the folder that it is given, and runs again when its text changes. A *.long.sh is
# only for npm run test:all.
install_tools() {
  for script in "$(dirname "$0")"/tools/*.sh; do
    [ -f "$script" ] || continue
    [[ $script != *.long.sh || -n ${LAMBDA_SHIP_ALL_TESTS:-} ]] || continue
    name="$(basename "$script")"
    folder="$rig/tools/${name%%.*}"
    cmp -s "$script" "$folder/installed" && continue
    echo "Installing test tools into $folder" >&2
    rm -rf "$folder" && mkdir -p "$folder"
    bash -euo pipefail "$script" "$folder"
    cp "$script" "$folder/installed"
  done
}

if [ "$(cat "$rig/installed" 2>/dev/null)" = "${packages[*]}" ]; then
  install_mirror
  install_tools
  exit 0
fi

if ! command -v micromamba >/dev/null; then
  echo "micromamba is not on PATH, so Terraform, OpenTofu, moto and MinIO cannot be installed." >&2
  echo "Install it, or run only the tests that need none of them: npm run test:unit" >&2
  exit 1
fi

if [ -e "$rig" ] && [ ! -d "$rig/conda-meta" ]; then
  echo "$rig exists and is not a test rig; set LAMBDA_SHIP_RIG to a new folder." >&2
  exit 1
fi
echo "Installing the test rig into $rig" >&2
micromamba create --quiet --yes --prefix "$rig" --override-channels --channel conda-forge "${packages[@]}"

echo "${packages[*]}" >"$rig/installed"
install_mirror
install_tools
