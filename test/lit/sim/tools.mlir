// How the lowering travels, and how tk-run chooses what to simulate.

// DEFINE: %{good} = --device=sim _ _:0..50 _
// DEFINE: %{bad} = --device=sim _ _:50..51 _
func.func @gather(%X: memref<50xf32> {tk.name = "X"}, %I: memref<37xi32> {tk.name = "I"},
                  %Y: memref<37xf32> {tk.name = "Y"}) {
  tk.compute "Y" %Y[%i] : memref<37xf32> {
    %where = memref.load %I[%i] : memref<37xi32>
    %j = arith.index_cast %where : i32 to index
    // LINES: reads element 50 of argument 0 (X) at {{.*}}tools.mlir:[[@LINE+2]]:10; its elements are 0 to 49{{$}}
    // PLAIN: reads element 50 of argument 0 (X); its elements are 0 to 49; compile with -g for source lines{{$}}
    %x = memref.load %X[%j] {tk.unchecked} : memref<50xf32>
    tk.yield %x : f32
  }
  return
}

// RUN: not tk-run %s %{bad} 2>&1 | FileCheck %s --check-prefix=LINES
// RUN: tk-translate %s --target=rocm -g -o %t.tkm
// RUN: not tk-run %t.tkm %{bad} 2>&1 | FileCheck %s --check-prefix=LINES
// RUN: tk-translate %s --target=cpu --target=rocm:gfx1100 --target=cuda:sm_90 --target=rocm:gfx90a -o %t.tkm
// RUN: not tk-run %t.tkm %{bad} 2>&1 | FileCheck %s --check-prefix=PLAIN

// RUN: tk-run %t.tkm %{good} --bench --json | FileCheck %s --check-prefix=CHOSEN -DT=rocm:gfx1100
// RUN: tk-run %t.tkm %{good} --bench --json --target=cuda | FileCheck %s --check-prefix=CHOSEN -DT=cuda:sm_90
// CHOSEN: "target": "[[T]]", "device": "sim", "device_description": "simulator
// RUN: not tk-run %t.tkm %{good} --target=rocm:gfx942 2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: has no code for rocm:gfx942; it was compiled for cpu
// RUN: not tk-run %s %{good} --target=vulkan 2>&1 | FileCheck %s --check-prefix=OTHER
// OTHER: code for --target vulkan cannot run on --device sim

// RUN: tk-run %s %{good} --check --repeat 2 --save 2=%t.npy --bench | FileCheck %s --check-prefix=BENCH
// RUN: test -s %t.npy
// BENCH: check: Y ok
// BENCH: the simulator's own time on the CPU; it says nothing of a GPU's
// RUN: tk-run --devices | FileCheck %s --check-prefix=DEVICES
// DEVICES: {{^}}sim simulator of cuda and rocm code

// The fault word has many writers, which is no race.
// RUN: not tk-run %s %{bad} --bounds-checks 2>&1 | FileCheck %s --check-prefix=CHECKED
// CHECKED: calling gather: {{.*}}the load at {{.*}} went out of bounds of X

// RUN: tk-translate %s --target=cuda --strip -o %t.tkm
// RUN: not tk-run %t.tkm %{good} 2>&1 | FileCheck %s --check-prefix=STRIPPED
// STRIPPED: it does not carry the lowering that the simulator runs; compile it with -g and without --strip
// RUN: not tk-translate %s -g --strip -o %t.tkm 2>&1 | FileCheck %s --check-prefix=BOTH
// BOTH: --strip leaves out all that -g adds; pass only one

// Bare code carries it only with -g, which changes nothing that a GPU sees.
// RUN: tk-translate %s -o %t.ptx && not grep tk.lowering %t.ptx
// RUN: tk-translate %s -g -o %t.g.ptx && grep -q tk.lowering %t.g.ptx
// RUN: cmp -n $(wc -c < %t.ptx) %t.ptx %t.g.ptx
// RUN: %if cuda-toolkit %{ ptxas -arch=sm_80 %t.g.ptx -o %t.cubin %}
// RUN: tk-translate %s -o %t.hsaco && not grep tk.lowering %t.hsaco
// RUN: llvm-readelf --segments --notes --dyn-syms -x .text -x .rodata %t.hsaco | grep -v None > %t.loaded
// RUN: tk-translate %s -g -o %t.hsaco
// RUN: llvm-readelf --segments --notes --dyn-syms -x .text -x .rodata %t.hsaco | grep -v None | diff - %t.loaded
// RUN: llvm-readelf --sections %t.hsaco | FileCheck %s --check-prefix=SECTION
// SECTION: .tk.lowering PROGBITS 0000000000000000 {{[0-9a-f]+ [0-9a-f]+}} 00 0 0 1

// Without lines, a module is the same from any point of the pipeline.
// RUN: for t in cuda rocm; do tk-translate %s --target=$t -o %t.tkm && \
// RUN:   tk-opt %s --tk-to-gpu=target=$t | tk-translate --target=$t --emit=tkm | cmp - %t.tkm || exit 1; done
