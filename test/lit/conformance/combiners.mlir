// Combiners of small floats, which accumulate in f32.

func.func private @plus(%a: f16, %b: f16) -> f16 {
  %wide_a = arith.extf %a : f16 to f32
  %wide_b = arith.extf %b : f16 to f32
  %sum = arith.addf %wide_a, %wide_b : f32
  %narrow = arith.truncf %sum : f32 to f16
  return %narrow : f16
}

// The third output is only bits, some of which spell signaling NaNs.
func.func @long_sums(%X: memref<100000xf16>, %Bits: memref<100000xf16>, %A: memref<f16>, %B: memref<bf16>, %C: memref<f16>) {
  %three = arith.constant 3.0 : f16
  %zero = arith.constant 0.0 : f16
  %none = arith.constant 0.0 : bf16
  tk.compute "sums" %A[], %B[], %C[] reduce(%k in 100000) init(%three, %none, %zero) : memref<f16>, memref<bf16>, memref<f16> {
    %x = memref.load %X[%k] : memref<100000xf16>
    %one = arith.constant 1.0 : bf16
    %bits = memref.load %Bits[%k] : memref<100000xf16>
    tk.yield %x, %one, %bits : f16, bf16, f16
  } combine {
  ^bb0(%a: f16, %b: bf16, %c: f16, %other_a: f16, %other_b: bf16, %other_c: f16):
    %r = func.call @plus(%a, %other_a) : (f16, f16) -> f16
    %s = arith.addf %b, %other_b : bf16
    %left = arith.bitcast %c : f16 to i16
    %right = arith.bitcast %other_c : f16 to i16
    %both = arith.xori %left, %right : i16
    %t = arith.bitcast %both : i16 to f16
    tk.yield %r, %s, %t : f16, bf16, f16
  }
  return
}

func.func @passes_onto(%X: memref<5000xf16>, %Y: memref<2xf16>) {
  %zero = arith.constant 0.0 : f16
  tk.compute "Y" %Y[%i] reduce(%k in 5000) init(%zero) onto : memref<2xf16> {
    %x = memref.load %X[%k] : memref<5000xf16>
    tk.yield %x : f16
  } combine {
  ^bb0(%a: f16, %b: f16):
    %sum = arith.addf %a, %b : f16
    tk.yield %sum : f16
  }
  return
}
tk.schedule @passes_onto {
  %i, %k = tk.loops "Y"
  %part, %within = tk.split %k by 3
  tk.rfactor %part as "parts"
  tk.reorder %part, %i
  tk.cache_write "Y" in local at %i as "out"
}

// A softmax's maximum and sum in one pass. The bitcast needs an f16 of what is computed in f32.
func.func @running_softmax(%X: memref<5000xf16>, %Top: memref<f16>, %Sum: memref<f16>) {
  %lowest = arith.constant -65504.0 : f16
  %zero = arith.constant 0.0 : f16
  tk.compute "both" %Top[], %Sum[] reduce(%k in 5000) init(%lowest, %zero) : memref<f16>, memref<f16> {
    %x = memref.load %X[%k] : memref<5000xf16>
    %one = arith.constant 1.0 : f16
    tk.yield %x, %one : f16, f16
  } combine {
  ^bb0(%top: f16, %sum: f16, %other_top: f16, %other_sum: f16):
    %gap = arith.subf %top, %other_top : f16
    %bits = arith.bitcast %gap : f16 to i16
    %none = arith.constant 0 : i16
    %is_below = arith.cmpi slt, %bits, %none : i16
    %new_top, %new_sum = scf.if %is_below -> (f16, f16) {
      %scale = math.exp2 %gap : f16
      %total = math.fma %sum, %scale, %other_sum : f16
      scf.yield %other_top, %total : f16, f16
    } else {
      %minus = arith.negf %gap : f16
      %scale = math.exp2 %minus : f16
      %total = math.fma %other_sum, %scale, %sum : f16
      scf.yield %top, %total : f16, f16
    }
    tk.yield %new_top, %new_sum : f16, f16
  }
  return
}
tk.schedule @running_softmax {
  %k = tk.loops "both"
}

// A step that is no known reduction, so it runs in order. What it does to its input still rounds.
func.func @imported_steps(%X: memref<5000xf32>, %Y: memref<f16>) {
  linalg.generic {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"]}
      ins(%X : memref<5000xf32>) outs(%Y : memref<f16>) {
  ^bb0(%x: f32, %old: f16):
    %zero = arith.constant 0.0 : f16
    %narrow = arith.truncf %x : f32 to f16
    %sum = arith.addf %old, %narrow : f16
    %clamped = arith.maximumf %sum, %zero : f16
    linalg.yield %clamped : f16
  }
  return
}
