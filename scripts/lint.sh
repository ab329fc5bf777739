#!/bin/sh
# Usage: scripts/lint.sh BUILD [CMAKE_FLAG]...
#
# Checks the layout of all C, C++ and Python and the types of the Python package, builds with
# warnings as errors, and runs clang-tidy. That build has a folder of its own, unless BUILD is
# such a build already. LINT_CHECKS names some of the checks below.
set -eu

build=$1
shift
strict=$build/strict
if grep -qs '^TK_WERROR:BOOL=ON' "$build/CMakeCache.txt"; then strict=$build; fi
ruff_version=0.17.8
venv=$build/ruff-$ruff_version

# Usage: sources PATTERN...
sources() {
  for pattern; do
    find . -path './.*' -prune -o -path './build*' -prune -o -name "$pattern" -print
  done
}

format() { sources '*.c' '*.cpp' '*.h' | xargs clang-format-22 --dry-run --Werror; }

install_ruff() {
  { python3 -m venv "$venv" || /usr/bin/python3 -m venv --clear "$venv"; } &&
    "$venv/bin/pip" install --quiet --disable-pip-version-check "ruff==$ruff_version"
}

ruff() {
  { [ -x "$venv/bin/ruff" ] || install_ruff; } &&
    sources '*.py' '*.pyi' | xargs "$venv/bin/ruff" check --no-cache &&
    sources '*.py' '*.pyi' | xargs "$venv/bin/ruff" format --no-cache --check
}

types() { "$build/venv/bin/mypy" --cache-dir "$build/mypy"; }

warnings() {
  cmake -S . -B "$strict" -G Ninja -DTK_WERROR=ON -DTK_TESTS=ON "$@" >/dev/null &&
    cmake --build "$strict" &&
    make --no-print-directory -f bench/Makefile BUILD="$strict" WERROR=-Werror
}

tidy() { scripts/tidy.py "$strict"; }
bench_tidy() { make --no-print-directory -f bench/Makefile tidy; }

failed=
for check in ${LINT_CHECKS:-format ruff types warnings tidy bench_tidy}; do
  echo "lint: $check"
  $check "$@" || failed="$failed $check"
done
if [ -n "$failed" ]; then
  echo "lint: failed:$failed" >&2
  exit 1
fi
