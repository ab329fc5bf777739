#!/bin/sh
# Usage: scripts/lavapipe.sh FOLDER
#
# Installs conda-forge's lavapipe, which has cooperative matrices, and a validation layer that knows
# them, unless the folder has those already. Debian 12's are older than that extension.
set -eu

folder=$1
packages='mesa-lavapipe>=26.2 spirv-tools>=2025 vulkan-validation-layers>=1.4.328'
if [ "$(cat "$folder/packages.txt" 2>/dev/null)" = "$packages" ]; then exit 0; fi

for tool in micromamba mamba conda; do
  command -v $tool >/dev/null || continue
  echo "lavapipe: installing with $tool into $folder: $packages"
  rm -rf "$folder"
  case $folder in /*) ;; *) folder=$PWD/$folder ;; esac
  # shellcheck disable=SC2086  # one word a package
  $tool create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge $packages
  echo "$packages" >"$folder/packages.txt"
  exit 0
done
echo "lavapipe: the tests need conda-forge's mesa-lavapipe; install micromamba, mamba or conda" >&2
exit 1
