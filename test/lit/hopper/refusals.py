"""Each way in which tk.warpgroups is refused, with its words."""

import pathlib

import tk

PRODUCT = """
!H = memref<256x256xf16>
!S = memref<256x256xf32>
func.func @f(%A: !H, %B: !H, %Y: !S, %N: memref<index>) {
  %C = tk.alloc : !S
  // before
  tk.compute "C" %C[%i, %j] reduce add(%k in 256) : !S {
    %a = memref.load %A[%i, %k] : !H
    %b = memref.load %B[%k, %j] : !H
    %p = arith.mulf %a, %b : f16
    %wide = arith.extf %p : f16 to f32
    tk.yield %wide : f32
  }
  tk.compute "Y" %Y[%i, %j] : !S {
    %c = memref.load %C[%i, %j] : !S
    tk.yield %c : f32
  }
  return
}
tk.schedule @f {
  %i, %j, %k = tk.loops "C"
  tk.warpgroups %i, %j, %k tile [128, 128] by 64 depth 2 through "Y"
}"""
EXAMPLE = pathlib.Path(__file__).parents[3] / "examples" / "flash_attention.mlir"
ATTENTION = f"""{EXAMPLE.read_text()}
tk.schedule @flash_attention {{
  %h, %t, %d, %s = tk.loops "mixed"
  tk.warpgroups %t, %d, %s tile [128, 64] by 64 depth 2 from "dots" through "Y" rounded
}}"""
CANNOT = 'tk.warpgroups cannot run "{}": it '.format
LOAD = "%c = memref.load %C[%i, %j] : !S"
GAIN = {
    'tk.compute "dots"': """%gain = tk.alloc(%H, %T) : memref<?x?xf16>
      %two = arith.constant 2.0 : f16
      tk.compute "gain" %gain[%h, %t] : memref<?x?xf16> { tk.yield %two : f16 }
      tk.compute "dots\"""",
    'from "dots"': 'from "gain"',
}


def gained(value):
    """Multiplies a value by its row's gain."""
    load = "%by = memref.load %gain[%h, %t] : memref<?x?xf16>"
    return f"{load}\n%more = arith.mulf {value}, %by : f16\n"


PRODUCTS = [
    ({"[128, 128]": "[96, 128]"}, "a tile of warpgroups has 64, 128 or 192 rows, and its columns"),
    ({"by 64": "by 40"}, "a tile's columns and a slice's depth are multiples of 16, up to 256"),
    ({"depth 2": "depth 1"}, "a ring's depth must be from 2 to 16"),
    ({'h "Y"': 'h "Y" by_warps'}, "'by_warps' takes an attention, a depth of 2, and no 'copied'"),
    (
        {"warpgroups %i, %j, %k": "warpgroups %i, %k, %j"},
        "tk.warpgroups takes two spatial loops, then a stage's only reduction loop",
    ),
    (
        {"  tk.warpgroups": "tk.parallel %i\ntk.warpgroups"},
        'tk.warpgroups must come before the directives that change "C"',
    ),
    ({"through": 'from "Y" through'}, '"C" must stand from "Y" through "Y"'),
    (
        {"by 64": "by 32"},
        "a product's tile has a multiple of 64 columns, and its slices of 128 bytes",
    ),
    (
        {"depth 2": "depth 7"},
        "these tiles need 262256 bytes of shared storage; cuda:sm_90a allows 232448",
    ),
    (
        {"arith.mulf": "arith.addf"},
        CANNOT("C") + "is no product for wgmma: what it yields is not a product",
    ),
    (
        {"%C[%i, %j] : !S\n    tk.yield": "%C[%j, %j] : !S\n    tk.yield"},
        CANNOT("Y") + "uses a result of these stages at another place than its own",
    ),
    (
        {LOAD: "%c = arith.constant 0.0 : f32"},
        CANNOT("Y") + "has other axes than the product's",
    ),
    (
        {LOAD: f"{LOAD}\n%own = tk.alloc : memref<f32>\nmemref.store %c, %own[] : memref<f32>"},
        CANNOT("Y") + "is ordered, or has storage of its own",
    ),
    (
        {'"Y" %Y[%i, %j] :': '"Y" %Y[%i, %j] reduce add(%r in 1) :'},
        CANNOT("Y") + "is a reduction that a tile's rows cannot finish",
    ),
    (
        {"%k in 256": "%k in 1"},
        CANNOT("C") + "has a side of extent 1, or more than three other axes",
    ),
    (
        {"// before": "%n = memref.load %N[] : memref<index>", "%k in 256": "%k in %n"},
        CANNOT("C") + "has an extent that is data",
    ),
    (
        {"through": 'from "C" through'},
        CANNOT("C") + "follows no product and softmax over its depth",
    ),
]
ATTENTIONS = [
    (
        GAIN | {"%wide_q = arith.extf %q": gained("%q") + "%wide_q = arith.extf %more"},
        CANNOT("dots") + "takes a factor from another of these stages",
    ),
    (
        GAIN | {"tk.yield %y": gained("%y") + "tk.yield %more"},
        CANNOT("Y") + "follows the last block of keys, and reads a stage that runs for each",
    ),
    (
        {"[128, 64]": "[128, 32]"},
        "the queries' heads may be 256 wide, and the values' as wide as the tile",
    ),
    (
        {"[128, 64] by 64": "[192, 64] by 256"},
        "these tiles need 224 registers of each thread, and there is room for 128",
    ),
    (
        {'"Y" rounded': '"Y"'},
        CANNOT("mixed")
        + "is no product for wgmma: it multiplies f32 by f16, and matrix units take "
        "two f16 or two bf16",
    ),
    (
        {
            "%Y: !Queries": '%dots: !Scores {tk.shape = "4*G,T,S"}, %Y: !Queries',
            "%dots = tk": "%unused = tk",
        },
        CANNOT("dots") + "runs for each block of keys, and its result must be kept",
    ),
    (
        {
            '"Y" rounded': '"Y" rounded by_warps',
            "%wide_v = arith.extf %v : f16": "%b = arith.bitcast %v : f16 to bf16\n"
            "%wide_v = arith.extf %b : bf16",
        },
        CANNOT("mixed") + "multiplies another type than the first product does",
    ),
]

for whole, cases in (PRODUCT, PRODUCTS), (ATTENTION, ATTENTIONS):
    assert "tk.wgmma" in tk.lower_to_gpu(whole, "cuda:sm_90a")
    assert "tk.wgmma" not in tk.lower_to_gpu(whole, "cuda:sm_90")  # where it is dropped
    tk.check_refusals(whole, "cuda:sm_90a", cases)
