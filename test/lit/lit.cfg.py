import os
import platform
import shutil
import sys

import lit.formats

config = globals()["config"]  # lit provides it

config.name = "tk"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir", ".test"]
config.excludes = ["cases", "Inputs"]
config.test_source_root = os.path.join(config.tk_source_root, "test", "lit")
config.test_exec_root = os.path.join(config.tk_build_root, "test", "lit")

config.environment["PATH"] = os.pathsep.join(
    [
        os.path.join(config.tk_build_root, "bin"),
        os.path.join(config.llvm_root, "bin"),
        os.environ["PATH"],
    ]
)
config.environment["PYTHONPATH"] = os.path.join(config.test_source_root, "Inputs")
config.environment["TK_LIB"] = os.path.join(config.tk_build_root, "lib")
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"
config.environment["TK_VERIFY"] = "1"
config.environment["TK_CACHE_DIR"] = os.path.join(config.tk_build_root, "test", "cache")
for name in ("CUDA_HOME", "CUDA_PATH", "VK_ICD_FILENAMES", "VK_DRIVER_FILES"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

# The validation layer stops the process at its first complaint, so no test can overlook one.
config.environment["VK_INSTANCE_LAYERS"] = "VK_LAYER_KHRONOS_validation"
config.environment["VK_LAYER_SETTINGS_PATH"] = os.path.join(
    config.test_source_root, "Inputs", "vk_layer_settings.txt"
)

# PoCL would keep what it compiles in the home folder, and take it from there the next time.
config.environment["POCL_CACHE_DIR"] = os.path.join(config.tk_build_root, "test", "pocl")
config.environment["POCL_KERNEL_CACHE"] = "0"

# Python must have the sanitizer's library before it opens tk's. Inputs/sitecustomize.py keeps that
# from the programs that it starts. Leaks are looked for in the tools, which have it linked in.
preload = ""
if config.asan_library:
    config.available_features.add("sanitizers")
    # These load tk's libraries into programs that are built without the sanitizers.
    config.excludes += ["docs.test", "drivers", "export", "install", "plugin", "python"]
    config.environment["ASAN_OPTIONS"] = (
        "allocator_may_return_null=1:abort_on_error=1:use_sigaltstack=0"
    )
    config.environment["UBSAN_OPTIONS"] = "print_stacktrace=1:abort_on_error=1"
    suppressions = os.path.join(config.tk_source_root, "test", "leaks.txt")
    config.environment["LSAN_OPTIONS"] = f"suppressions={suppressions}:print_suppressions=0"
    leaking = config.environment["ASAN_OPTIONS"] + ":detect_leaks=0"
    preload = f"env LD_PRELOAD={config.asan_library} ASAN_OPTIONS={leaking} "

# %lavapipe starts a command on conda-forge's driver, which scripts/lavapipe.sh installs. Without it
# there is no device, so such a test fails. A sanitized build lies within the plain one's folder.
lavapipe = os.path.join(config.tk_build_root, "lavapipe")
if config.asan_library and not os.path.exists(lavapipe):
    lavapipe = os.path.join(os.path.dirname(config.tk_build_root), "lavapipe")
drivers = f"{lavapipe}/share/vulkan/icd.d/lvp_icd.{platform.machine()}.json"
on_lavapipe = (
    f"env VK_ICD_FILENAMES={drivers} VK_DRIVER_FILES={drivers} "
    f"LD_LIBRARY_PATH={lavapipe}/lib${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}} "
    f"VK_LAYER_PATH={lavapipe}/share/vulkan/explicit_layer.d SPIRV_TOOLS={lavapipe}/bin"
)

config.substitutions += [
    ("%lavapipe", on_lavapipe),
    ("%python", preload + sys.executable),
    ("%root", config.tk_source_root),
    ("%cases", os.path.join(config.test_source_root, "cases")),
    ("%doubles", os.path.join(config.tk_build_root, "test", "doubles")),
    ("%lib", os.path.join(config.tk_build_root, "lib")),
]

# The CUDA toolkit is the one thing that the set-up does not install.
if shutil.which("ptxas"):
    config.available_features.add("cuda-toolkit")

if config.has_static_mlir:
    config.available_features.add("static-mlir")
