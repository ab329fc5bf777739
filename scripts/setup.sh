#!/bin/sh
# Usage: scripts/setup.sh GOAL...    (build, demo, python, test, bench, bench-drivers, sanitizers, lint)
#
# Makes sure that this machine has what the goals need. On Debian 12 it installs what is missing;
# elsewhere it names that and fails. A tool counts as present however it was installed.
#
# TK_LLVM_ROOT is the prefix of an LLVM and MLIR 22 that is not Debian's.
set -eu

llvm=${TK_LLVM_ROOT:-/usr/lib/llvm-22}
if [ -z "${TK_LLVM_ROOT:-}" ] && [ ! -d "$llvm" ] && [ -e "${CONDA_PREFIX:-}/include/mlir-c" ]; then
  llvm=$CONDA_PREFIX
fi

# Goal, Debian package, and how to tell that it or its equal is here.
requirements() {
  cat <<'END'
build  gcc                          program ${CC:-cc}
build  g++                          program ${CXX:-c++}
build  cmake                        program cmake
build  ninja-build                  program ninja
build  llvm-22-dev                  llvm_file include/llvm-c/Core.h
build  libmlir-22-dev               llvm_file include/mlir-c/IR.h
build  lld-22                       llvm_file bin/ld.lld
build  libdlpack-dev                header dlpack/dlpack.h
build  libvulkan-dev                header vulkan/vulkan.h
build  libisl-dev                   header isl/set.h
build  opencl-c-headers             header CL/cl_version.h
build  libspirv-cross-c-shared-dev  header spirv_cross/spirv_cross_c.h
demo   libvulkan1                   library libvulkan.so.1
demo   mesa-vulkan-drivers          vulkan_file icd.d/lvp_icd
demo   ocl-icd-libopencl1           library libOpenCL.so.1
demo   pocl-opencl-icd              library libpocl.so
python python3-dev                  python_headers
python python3-venv                 python_module ensurepip
test   llvm-22-tools                llvm_program FileCheck
test   llvm-22-tools                llvm_program lit
test   mlir-22-tools                llvm_program mlir-opt
test   libcmocka-dev                header cmocka.h
test   spirv-tools                  program spirv-val
test   glslang-tools                program glslangValidator
test   vulkan-validationlayers      vulkan_file explicit_layer.d/VkLayer_khronos_validation
test   oclgrind                     program oclgrind
test   rocm-device-libs             rocm_libraries
test   libamdhip64-dev              header hip/hip_version.h
test   gcc-aarch64-linux-gnu        program aarch64-linux-gnu-gcc
test   libc6-dev-arm64-cross        CC=aarch64-linux-gnu-gcc header stdio.h
test   qemu-user                    program qemu-aarch64
test   python3                      program python3
test   python3-numpy                lit_module numpy
test   pkgconf                      program pkg-config
test   locales                      test -e /usr/share/i18n/locales/tr_TR
test   dpkg                         program dpkg-deb
test   file                         program file
test   clang-22                     program clang-22
bench  python3-venv                 python_module ensurepip
test   libomp-22-dev                openmp
bench  libomp-22-dev                openmp
bench-drivers  libclblast1          library libclblast.so.1
sanitizers  clang-22                program clang-22
sanitizers  libclang-rt-22-dev      sanitizer_runtime
lint   clang-format-22              program clang-format-22
lint   clang-tidy-22                program clang-tidy-22
lint   python3-venv                 python_module ensurepip
END
}

program() { command -v "$1"; }
llvm_file() { test -e "$llvm/$1"; }
llvm_program() { llvm_file "bin/$1" || program "$1"; }
header() { echo "#include <$1>" | ${CC:-cc} -E -x c -; }
python_headers() {
  python_module 'os, sys, sysconfig; assert sys.version_info >= (3, 11)
os.stat(sysconfig.get_path("include") + "/Python.h")'
}
python_module() { python3 -c "import $1" || /usr/bin/python3 -c "import $1"; }
openmp() { echo '#include <omp.h>' | clang-22 -fopenmp -E -x c -; }
sanitizer_runtime() { test -e "$(clang-22 -print-file-name="libclang_rt.asan-$(uname -m).so")"; }

# The tests run under the Python that runs lit, which may not be the first on PATH.
lit_module() {
  lit=$(program "$llvm/bin/lit" || program lit) && $(sed -n '1s/^#!//p' "$lit") -c "import $1"
}

library() {
  env PATH="$PATH:/sbin:/usr/sbin" ldconfig -p | grep -F "$1" ||
    in_folders "${LD_LIBRARY_PATH:-}" "$1"
}

vulkan_file() { in_folders "/etc:/usr/local/share:/usr/share:${XDG_DATA_DIRS:-}" "vulkan/$1"; }

rocm_libraries() {
  in_folders "${ROCM_PATH:-/opt/rocm}:/usr/lib/$(uname -m)-linux-gnu" amdgcn/bitcode/ocml.bc
}

# Whether a folder in the colon-separated list has a file whose name starts so.
in_folders() (
  IFS=:
  for folder in $1; do
    for file in "$folder/$2"*; do
      if [ -e "$file" ]; then return 0; fi
    done
  done
  return 1
)

missing_packages() {
  requirements | while read -r goal package probe; do
    case " $* " in
    *" $goal "*) eval "$probe" >/dev/null 2>&1 </dev/null || echo "$package" ;;
    esac
  done | uniq | xargs
}

is_debian_12() (
  # shellcheck source=/dev/null
  [ -r "${OS_RELEASE:=/etc/os-release}" ] && . "$OS_RELEASE" &&
    [ "${ID:-}" = debian ] && [ "${VERSION_ID:-}" = 12 ]
)

fail() {
  printf 'setup: %s\n' "$@" >&2
  exit 1
}

apt_get() {
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get -q -y -o DPkg::Lock::Timeout=300 "$@" </dev/null
}

missing=$(missing_packages "$@")
if [ -z "$missing" ]; then exit 0; fi

if ! is_debian_12; then
  fail "missing, by their names in Debian: $missing" \
    "install this system's equivalents, and run make again" \
    "LLVM and MLIR 22 are expected in $llvm; set TK_LLVM_ROOT if they are elsewhere"
fi

sudo=
if [ "$(id -u)" != 0 ]; then
  program sudo >/dev/null ||
    fail "missing, and there is no sudo. As root, run: apt-get update && apt-get install $missing"
  sudo=sudo
fi

echo "setup: installing with ${sudo:+sudo }apt-get: $missing"
# One unreachable source fails the update, though the packages may all come from the others.
apt_get update || echo "setup: apt-get update failed; trying the package lists at hand" >&2
# shellcheck disable=SC2086  # one word a package
apt_get install --no-install-recommends $missing ||
  fail "apt-get could not install: $missing" \
    "LLVM 22 comes from bookworm-security, which must be among apt's sources"

missing=$(missing_packages "$@")
[ -z "$missing" ] || fail "installed, but still not found: $missing"
