# Run from the project's root, by `make bench` and `make lint`. The loops are to be what clang makes
# of them for this machine, so they do not take the project's compiler or flags.
BUILD ?= build
LOOP_FLAGS = -O3 -march=native -fopenmp
SOURCE_FLAGS = -std=c17 -D_GNU_SOURCE -I. -Iinclude -Wall -Wextra -Wshadow -Wvla $(WERROR)
LINK_FLAGS = -L$(BUILD)/lib -Wl,-rpath,'$$ORIGIN/../lib' -ltkrt -lm

# The peers' Python environment, which also keeps what they have compiled and tuned.
BENCH_VENV ?= $(BUILD)/peers

OVERHEAD = bench/overhead/main.c bench/timing.c
LOOPS = bench/cpu/loops.c

.PHONY: all run drivers gpu gpu-counts triton models compile operators test-models test-witness model-packages tidy
all: $(BUILD)/bench/loops.so $(BUILD)/bin/tk-overhead

run: all
	@bench/cpu/install.sh $(BENCH_VENV) $(if $(filter --small,$(BENCH_FLAGS)),numpy)
	@$(BENCH_VENV)/bin/python -m bench.cpu --build $(BUILD) $(BENCH_FLAGS)
	@$(BUILD)/bin/tk-overhead $(BUILD)/bench

drivers:
	@bench/cpu/install.sh $(BENCH_VENV)
	@$(BENCH_VENV)/bin/python -m bench.drivers --build $(BUILD) $(BENCH_FLAGS)

gpu: $(if $(filter none --models=none,$(BENCH_FLAGS)),,model-packages)
	@bench/cpu/install.sh $(BENCH_VENV) numpy
	@$(BENCH_VENV)/bin/python -m bench.gpu.prepare $(BUILD)/tk-gpu --build $(BUILD) $(BENCH_FLAGS)

triton:
	@bench/cpu/install.sh $(BENCH_VENV) numpy
	@bench/cpu/install.sh $(BENCH_VENV) triton

gpu-counts: triton
	@$(BENCH_VENV)/bin/python -m bench.counts --build $(BUILD) $(BENCH_FLAGS)

# llvm-as is that of the build's own LLVM, and Triton starts with an empty cache.
test-witness: triton
	@rm -rf $(BUILD)/test/witness
	@PATH="$$(sed -n 's/^TK_LLVM_ROOT:[A-Z]*=//p' $(BUILD)/CMakeCache.txt)/bin:$$PATH" \
	  TK_LIB=$(abspath $(BUILD)/lib) TRITON_CACHE_DIR=$(abspath $(BUILD)/test/witness) \
	  PYTHONPATH=$(CURDIR)/test/lit/Inputs $(BENCH_VENV)/bin/python -B test/witness/run.py

MODELS_PYTHON = PYTHONPATH=$(CURDIR):$(abspath $(BUILD)/python) $(abspath $(BENCH_VENV))/bin/python

model-packages:
	@bench/cpu/install.sh $(BENCH_VENV) numpy
	@$(BENCH_VENV)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
	  --requirement bench/models/requirements.txt

models: model-packages
	@$(MODELS_PYTHON) -m bench.models --build $(BUILD) $(BENCH_FLAGS)

compile: $(if $(filter --small,$(BENCH_FLAGS)),triton,model-packages)
	@$(if $(filter --small,$(BENCH_FLAGS)),,bench/cpu/install.sh $(BENCH_VENV))
	@$(BENCH_VENV)/bin/python -m bench.compile --build $(BUILD) $(BENCH_FLAGS)

operators:
	@bench/cpu/install.sh $(BENCH_VENV) numpy
	@bench/cpu/install.sh $(BENCH_VENV) torch
	@$(MODELS_PYTHON) -m bench.operators --build $(BUILD) $(BENCH_FLAGS)

test-models: model-packages
	@$(MODELS_PYTHON) test/models/run.py --build $(BUILD) $(MODELS)

$(BUILD)/bench/loops.so: $(LOOPS) bench/Makefile
	@mkdir -p $(@D)
	clang-22 $(LOOP_FLAGS) $(SOURCE_FLAGS) -shared -fPIC $< -o $@ -lm

$(BUILD)/bench/add.%: examples/add.mlir $(BUILD)/lib/libtkcompiler.so
	@mkdir -p $(@D)
	$(BUILD)/bin/tk-translate $< --target=cpu -o $@

# add.s is the bare kernel, and add.o the export of the same.
$(BUILD)/bin/tk-overhead: $(OVERHEAD) $(addprefix $(BUILD)/bench/add.,s o so tkm) \
  $(wildcard bench/*.h include/tk/*.h) bench/Makefile
	clang-22 -O2 $(SOURCE_FLAGS) $(filter %.c %.s %.o,$^) -o $@ $(LINK_FLAGS)

tidy:
	clang-tidy-22 --quiet $(LOOPS) $(OVERHEAD) bench/gpu/launch.c bench/counts/recorder.c \
	  -- -fopenmp $(SOURCE_FLAGS)
