"""Each way in which tk.online is refused, with its words."""

import tk

SOURCE = """
!X = memref<8x40xf32>
!Y = memref<8x?xf32>
!Row = memref<8xf32>
func.func @f(%X: !X, %V: memref<40x?xf32> {tk.shape = "_,D"}, %Y: !Y {tk.shape = "_,D"}, %L: !Row) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %early = tk.alloc : !Row
  tk.compute "early" %early[%t] : !Row { tk.yield %zero : f32 }
  %top = tk.alloc : !Row
  %sum = tk.alloc : !Row
  tk.compute "top" %top[%t] reduce max(%s in 40) : !Row {
    %x = memref.load %X[%t, %s] : !X
    tk.yield %x : f32
  }
  tk.compute "sum" %sum[%t] reduce add(%s in 40) : !Row {
    %y = memref.load %X[%t, %s] : !X
    %greatest = memref.load %top[%t] : !Row
    %below = arith.subf %y, %greatest : f32
    %own = math.exp %below : f32
    tk.yield %own : f32
  }
  // between
  tk.compute "Y" %Y[%t, %d] reduce add(%s in 40) : !Y {
    %x = memref.load %X[%t, %s] : !X
    %most = memref.load %top[%t] : !Row
    %gap = arith.subf %x, %most : f32
    %weight = math.exp %gap : f32
    %v = memref.load %V[%s, %d] : memref<40x?xf32>
    %term = arith.mulf %weight, %v : f32
    tk.yield %term : f32
  }
  tk.compute "L" %L[%t] : !Row {
    %total = memref.load %sum[%t] : !Row
    %first = memref.load %early[%t] : !Row
    %both = arith.addf %total, %first : f32
    tk.yield %both : f32
  }
  return
}
tk.schedule @f {
  %i, %j, %k = tk.loops "Y"
  tk.online %k by 16
  %t, %d, %block, %key = tk.loops "Y"
  %wide, %column = tk.split %d by 8
  // directives
}"""
TERM = "%term = arith.mulf %weight, %v : f32"
MORE = "// directives"
PARTS = {"by 16": "by 16 parts 2", "%t, %d, %block": "%part, %t, %d, %block"}
NARROWED = """%half = arith.divf %x, %most : f32
    %narrow = arith.truncf %half : f32 to f16
    %weight = arith.extf %narrow : f16 to f32"""
MASKED = """%all = arith.mulf %weight, %v : f32
    %sees = arith.cmpi sle, %s, %d : index
    %term = arith.select %sees, %all, %zero : f32"""
LOOP = """%term = scf.for %n = %c0 to %s step %s iter_args(%so_far = %weight) -> f32 {
      scf.yield %v : f32
    }"""
OVERWRITE = 'tk.compute "again" %X[%t, %s] : !X { tk.yield %zero : f32 }'
BLOCKS = '"Y" cannot take its keys in blocks: '
LOOPS = 'the loop over the blocks of "Y" '
CASES = [
    ({"by 16": "by 0"}, "a block's keys and the parts must each number from 1 to 2147483647"),
    ({"online %k": "online %i"}, "tk.online takes a reduction loop, and this one is spatial"),
    (
        {"tk.online": "tk.parallel %i\ntk.online"},
        'tk.online must come before the directives that change "Y"',
    ),
    (
        {
            "max(%s in 40)": "max(%s in 40) onto",
            "%top = tk.alloc : !Row": "%top = memref.cast %early : !Row to !Row",
        },
        BLOCKS + '"top" is no built-in reduction of one scalar from its identity',
    ),
    ({TERM: LOOP}, BLOCKS + '"Y" has loops or effects, or is too long'),
    (
        {"// between": "memref.store %zero, %L[%c0] : !Row"},
        BLOCKS + "memref.store stands among its reductions",
    ),
    ({"// between": OVERWRITE}, BLOCKS + '"again" overwrites what an earlier stage uses'),
    (
        {TERM: "%other = memref.load %sum[%c0] : !Row\n%term = arith.mulf %weight, %other : f32"},
        BLOCKS + '"Y" needs a result that is whole only after the last key',
    ),
    (
        {"%Y[%t, %d] reduce add": "%Y[%t, %d] reduce max"},
        BLOCKS + '"Y" needs the result of another reduction, and is no sum of floats',
    ),
    (
        {"math.exp %gap": "math.tanh %gap"},
        BLOCKS + '"Y" uses another reduction\'s result other than as a factor or a shift',
    ),
    (
        {"subf %x, %most": "subf %most, %x"},
        BLOCKS + '"Y" shifts an exponent by something other than its maximum',
    ),
    ({"math.exp %gap": "math.exp2 %gap"}, BLOCKS + '"Y" has other weights than an earlier sum'),
    (
        {"%weight = math.exp %gap : f32": NARROWED},
        BLOCKS + '"Y" rounds terms that only their divisor keeps in range',
    ),
    ({TERM: MASKED}, BLOCKS + '"Y" masks its weights differently along a row'),
    ({MORE: "tk.unroll %block"}, "tk.unroll needs a serial loop, and this one is already online"),
    (
        {MORE: 'tk.rfactor %key as "R"'},
        "\"Y\" takes its keys in blocks; give tk.online its 'parts'",
    ),
    (
        {MORE: '%a, %b = tk.loops "Y.final"\ntk.compute_at "Y" at %a'},
        'cannot place "Y", which takes its keys in blocks',
    ),
    (
        {MORE: 'tk.layout "Y.shift" pad 1'},
        '"Y.shift" lasts from block to block, so it can have no write cache or layout',
    ),
    ({MORE: 'tk.compute_at "top" at %t'}, '"top" must run for each block of keys'),
    (
        {MORE: "tk.vectorize %column"},
        LOOPS + "can stand in no other reduction loop, and in no lanes",
    ),
    (
        PARTS | {MORE: "tk.reorder %block, %part"},
        LOOPS + "must stand inside the loop over the parts",
    ),
    (
        {MORE: "tk.bind %key to threadIdx.x"},
        LOOPS + "can hold no reduction loop that has threads or a write cache",
    ),
    (
        {"%wide, %column = tk.split %d by 8": ""},
        'later stages read the running results of "Y", so its other spatial loops '
        "must be split by constants, or stand further in",
    ),
    (
        {
            MORE: 'tk.compute_at "Y.final" at %t\n%a, %b = tk.loops "Y.final"\n'
            'tk.compute_at "top.final" at %a'
        },
        '"top.final" would read rows that "Y" may not have finished',
    ),
    (
        {MORE: 'tk.reorder %block, %t\ntk.vectorize %t\ntk.compute_at "Y.running" at %t'},
        '"Y.running" lasts from block to block, so it cannot stand in a vectorize loop '
        "that its blocks or its readers stand outside",
    ),
]

tk.compile_source(SOURCE, "cpu")
tk.check_refusals(SOURCE, "cpu", CASES)
