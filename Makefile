# Each goal first installs what it lacks (on Debian 12), or names it (elsewhere).
#   make build   the tools in build/bin and the libraries in build/lib
#   make demo    compile, check and time the examples on every device
#   make test    run every test but those of test-packages
#   make test-sanitized  run them again, built by Clang under ASan, UBSan and TSan (docs/testing.md)
#   make instruction-counts  rewrite the table that guards the CPU's speed (docs/testing.md)
#   make fuzz    run each fuzzer for FUZZ_SECONDS
#   make test-packages  install the Python package by pip, and call it from PyTorch (minutes, and GBs)
#   make test-emulators  the conformance suite on AArch64 under qemu, and AVX-512's dot instructions in Bochs
#   make test-models  export small models with torch-mlir, and check them against PyTorch
#   make test-witness  hold the simulator to kernels that Triton compiles (docs/simulator-hopper.md)
#   make bench   time tk against libraries and other compilers (docs/benchmarks.md)
#   make bench-models  time whole models against ONNX Runtime and PyTorch (docs/models.md)
#   make bench-compile  time compiling against Halide, TVM, IREE, torch.compile and Triton
#   make bench-operators  time attention, quantized products, scans and sorts against PyTorch
#   make bench-python  time a call from Python against tvm-ffi
#   make bench-index-tests  time the tests of indices from data (docs/proofs.md)
#   make bench-drivers, make bench-gpu   the same for GPU code (docs/gpu-benchmarks.md)
#   make bench-gpu-counts  count tk's SASS beside Triton's, with no GPU (docs/gpu-benchmarks.md)
#   make lint    check formatting, analyse the code, and build it with warnings as errors
#   make build-strict  build with the tests, and with warnings as errors, which saves `lint` a build
#   make downloads  install now what the tests take from PyPI and conda-forge
#   make clean
# TK_LLVM_ROOT names the prefix of an LLVM and MLIR 22 that is not Debian's.
BUILD ?= build
CMAKE_FLAGS ?= $(if $(TK_LLVM_ROOT),-DTK_LLVM_ROOT=$(TK_LLVM_ROOT))
# What the goals compile stays out of the user's own cache.
export TK_CACHE_DIR = $(abspath $(BUILD))/test/cache

.PHONY: build demo test test-sanitized fuzz test-packages bench bench-python bench-drivers bench-gpu lint clean
.PHONY: test-emulators test-models bench-models bench-operators bench-index-tests instruction-counts
.PHONY: test-witness bench-compile bench-gpu-counts build-strict downloads
.NOTPARALLEL:

# The tests need more packages, so they stay out of a build folder until `make test` turns them on.
TESTS_AT_FIRST = $(if $(wildcard $(BUILD)/CMakeCache.txt),,-DTK_TESTS=OFF)

PYTHON_TOOLS = scripts/venv.sh $(BUILD)/venv python/requirements.txt
LAVAPIPE = scripts/lavapipe.sh $(BUILD)/lavapipe
TORCH_PYTHON ?= $(BUILD)/torch/bin/python

define compile
@cmake -S . -B $(BUILD) -G Ninja $(1) $(CMAKE_FLAGS) >/dev/null
@cmake --build $(BUILD)
endef

build:
	@scripts/setup.sh build
	$(call compile,$(TESTS_AT_FIRST))

build-strict:
	@scripts/setup.sh build demo python test
	$(call compile,-DTK_TESTS=ON -DTK_WERROR=ON)

downloads:
	@scripts/setup.sh python
	@mkdir -p $(BUILD)
	@$(PYTHON_TOOLS)
	@$(LAVAPIPE)
	@$(MAKE) --no-print-directory -f bench/Makefile model-packages triton BUILD=$(BUILD)

demo:
	@scripts/setup.sh build demo
	$(call compile,$(TESTS_AT_FIRST))
	@scripts/demo.sh $(BUILD)/bin/tk-run

test:
	@scripts/setup.sh build demo python test
	$(call compile,-DTK_TESTS=ON)
	@$(PYTHON_TOOLS)
	@$(LAVAPIPE)
	@python3 test/run.py $(BUILD)

instruction-counts:
	@scripts/setup.sh build test
	$(call compile,$(TESTS_AT_FIRST))
	@TK_LIB=$(abspath $(BUILD)/lib) PYTHONPATH=$(CURDIR):$(CURDIR)/test/lit/Inputs:$(CURDIR)/test/lit/cpu_speed/Inputs \
	  /usr/bin/python3 -B test/lit/cpu_speed/instruction_counts.py $(BUILD)/test/counts --write

# Usage: $(call sanitized,FOLDER,SANITIZERS,FURTHER_FLAGS)
sanitized = @cmake -S . -B $(BUILD)/$(1) -G Ninja -DCMAKE_C_COMPILER=clang-22 -DTK_TESTS=ON -DTK_WERROR=ON \
  -DCMAKE_CXX_COMPILER=clang++-22 -DTK_SANITIZE=$(2) $(3) $(CMAKE_FLAGS) >/dev/null
MEMORY_CHECKS = address,undefined
FUZZ_CHECKS = $(MEMORY_CHECKS),fuzzer-no-link
FUZZ_SECONDS ?= 600
# Those that repeat the same code over many inputs or devices would take most of the time.
LONG_TESTS = property|random|gpu_speed|examples|large|tune|counts|any_point|ptxas|hsaco|spirv_val|accuracy
LONG_TESTS := $(LONG_TESTS)|cpu_speed|growth|passes/alone|no_calls|metal/drawn|vulkan/(products|reductions)
LONG_TESTS := $(LONG_TESTS)|arithmetic|math/(cuda|rocm)|conformance/(gpu|opencl|sim-gfx|vulkan)|devices
SANITIZED_LIT_FLAGS ?= --filter-out '$(LONG_TESTS)'

test-sanitized:
	@scripts/setup.sh build demo python test sanitizers
	$(call sanitized,asan,$(MEMORY_CHECKS))
	@cmake --build $(BUILD)/asan
	@$(LAVAPIPE)
	@python3 test/run.py $(BUILD)/asan $(SANITIZED_LIT_FLAGS)
	$(call sanitized,tsan,thread,-DTK_RUNTIME_ONLY=ON)
	@cmake --build $(BUILD)/tsan
	@python3 test/run.py $(BUILD)/tsan

fuzz:
	@scripts/setup.sh build demo python test sanitizers
	$(call sanitized,fuzzers,$(FUZZ_CHECKS))
	@cmake --build $(BUILD)/fuzzers --target fuzzers
	@/usr/bin/python3 test/fuzz/run.py $(BUILD)/fuzzers $(FUZZ_SECONDS) $(FUZZERS)

# Usage: $(call test_pytorch,PYTHON)
test_pytorch = PYTHONPATH=$(abspath $(BUILD)/python):$(abspath test/lit/Inputs):$(abspath test/lit/python/Inputs) \
  $(abspath $(1)) test/packages/pytorch.py $(BUILD)/test/pytorch

# TORCH_PYTHON names a Python that has PyTorch and NumPy already.
test-packages:
	@scripts/setup.sh build python
	$(call compile,$(TESTS_AT_FIRST) -DTK_PYTHON=ON)
	@$(if $(filter file,$(origin TORCH_PYTHON)),scripts/venv.sh $(BUILD)/torch test/packages/requirements.txt)
	@$(call test_pytorch,$(TORCH_PYTHON))
	@$(TORCH_PYTHON) test/packages/installs.py

EMULATED = PATH=$(abspath $(BUILD)/bin):$$PATH TK_LIB=$(abspath $(BUILD)/lib) \
  PYTHONPATH=$(CURDIR)/test/lit/Inputs:$(CURDIR)/test/lit/conformance $(abspath $(BUILD))/emulators/bin/python -B

test-emulators:
	@scripts/setup.sh build python test
	$(call compile,$(TESTS_AT_FIRST))
	@scripts/venv.sh $(BUILD)/emulators test/emulators/requirements.txt
	@$(EMULATED) $(CURDIR)/test/emulators/run_aarch64.py $(BUILD)/test/aarch64
	@$(EMULATED) $(CURDIR)/test/emulators/run_bochs.py $(BUILD)/test/bochs

test-models:
	@scripts/setup.sh build demo python
	$(call compile,$(TESTS_AT_FIRST) -DTK_PYTHON=ON)
	@$(MAKE) --no-print-directory -f bench/Makefile test-models BUILD=$(BUILD)
	@$(if $(MODELS),,$(call test_pytorch,$(or $(BENCH_VENV),$(BUILD)/peers)/bin/python))

test-witness:
	@scripts/setup.sh build bench
	$(call compile,$(TESTS_AT_FIRST))
	@$(MAKE) --no-print-directory -f bench/Makefile test-witness BUILD=$(BUILD)

bench-models:
	@scripts/setup.sh build demo python
	$(call compile,$(TESTS_AT_FIRST) -DTK_PYTHON=ON)
	@$(MAKE) --no-print-directory -f bench/Makefile models BUILD=$(BUILD)

bench-compile:
	@scripts/setup.sh build demo python
	$(call compile,$(TESTS_AT_FIRST) -DTK_PYTHON=ON)
	@$(MAKE) --no-print-directory -f bench/Makefile compile BUILD=$(BUILD)

bench-operators:
	@scripts/setup.sh build python
	$(call compile,$(TESTS_AT_FIRST) -DTK_PYTHON=ON)
	@$(MAKE) --no-print-directory -f bench/Makefile operators BUILD=$(BUILD)

bench-python:
	@scripts/setup.sh build python
	$(call compile,$(TESTS_AT_FIRST) -DTK_PYTHON=ON)
	@$(PYTHON_TOOLS)
	@PYTHONPATH=$(BUILD)/python $(BUILD)/venv/bin/python bench/python/calls.py

bench-index-tests:
	@scripts/setup.sh build python
	$(call compile,$(TESTS_AT_FIRST) -DTK_PYTHON=ON)
	@$(PYTHON_TOOLS)
	@TK_NUM_THREADS=1 PYTHONPATH=$(BUILD)/python $(BUILD)/venv/bin/python bench/index_tests.py

bench:
	@scripts/setup.sh build bench
	$(call compile,$(TESTS_AT_FIRST))
	@$(MAKE) --no-print-directory -f bench/Makefile run BUILD=$(BUILD)

bench-drivers:
	@scripts/setup.sh build demo bench bench-drivers
	$(call compile,$(TESTS_AT_FIRST))
	@$(MAKE) --no-print-directory -f bench/Makefile drivers BUILD=$(BUILD)

bench-gpu:
	@scripts/setup.sh build bench
	$(call compile,$(TESTS_AT_FIRST))
	@$(MAKE) --no-print-directory -f bench/Makefile gpu BUILD=$(BUILD)

bench-gpu-counts:
	@scripts/setup.sh build bench
	$(call compile,$(TESTS_AT_FIRST))
	@$(MAKE) --no-print-directory -f bench/Makefile gpu-counts BUILD=$(BUILD)

lint:
	@scripts/setup.sh build python test bench lint
	@$(PYTHON_TOOLS)
	@scripts/lint.sh $(BUILD) $(CMAKE_FLAGS)

clean:
	rm -rf $(BUILD)
