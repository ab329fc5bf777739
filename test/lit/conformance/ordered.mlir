// Scans, folds and dependent extents, under the default schedules. ordered.py calls these.
func.func @cumsum(%X: memref<?x?xf32> {tk.shape = "R,C"}, %Y: memref<?x?xf32> {tk.shape = "R,C"}) {
  tk.compute "Y" %Y[%r, %c] scan add(%c) : memref<?x?xf32> {
    %x = memref.load %X[%r, %c] : memref<?x?xf32>
    tk.yield %x : f32
  }
  return
}

func.func @columns(%X: memref<2100x5xf16>, %Y: memref<2100x5xf16>) {
  tk.compute "Y" %Y[%r, %c] scan add(%r) reverse exclusive : memref<2100x5xf16> {
    %x = memref.load %X[%r, %c] : memref<2100x5xf16>
    tk.yield %x : f16
  }
  return
}

// The last element so far that is not 0, and whether there is one. The combiner does not commute.
func.func @fill_forward(%X: memref<501xi64>, %Y: memref<501xi64>, %Seen: memref<501xi1>) {
  %zero = arith.constant 0 : i64
  tk.compute "Y" %Y[%i], %Seen[%i] scan(%i) : memref<501xi64>, memref<501xi1> {
    %x = memref.load %X[%i] : memref<501xi64>
    %is_set = arith.cmpi ne, %x, %zero : i64
    tk.yield %x, %is_set : i64, i1
  } combine {
  ^bb0(%early: i64, %has_early: i1, %late: i64, %has_late: i1):
    %value = arith.select %has_late, %late, %early : i64
    %has = arith.ori %has_early, %has_late : i1
    tk.yield %value, %has : i64, i1
  }
  return
}

// An automaton reads each row up to its length, from the state that it was left in.
func.func @automaton(%Text: memref<11x?xi8>, %Lengths: memref<11xi32>, %Next: memref<4x3xi32>,
                     %State: memref<11xi32>) {
  %T = tk.dim %Text[1] : memref<11x?xi8>
  %unused = arith.constant 0 : i32
  tk.compute "State" %State[%r] fold(%t in %T) init(%unused) onto : memref<11xi32> {
    %length = memref.load %Lengths[%r] : memref<11xi32>
    %end = arith.index_cast %length : i32 to index
    %inside = arith.cmpi slt, %t, %end : index
    tk.where %inside
    %byte = memref.load %Text[%r, %t] : memref<11x?xi8>
    %symbol = arith.index_cast %byte : i8 to index
    tk.yield %symbol : index
  } step {
  ^bb0(%state: i32, %symbol: index):
    %from = arith.index_cast %state : i32 to index
    %to = memref.load %Next[%from, %symbol] : memref<4x3xi32>
    tk.yield %to : i32
  }
  return
}

// No device could go through the whole rectangle.
func.func @csr(%Offsets: memref<?xi64> {tk.shape = "R+1"}, %Columns: memref<?xi32> {tk.shape = "Z"},
               %Values: memref<?xf32> {tk.shape = "Z"}, %X: memref<?xf32>,
               %Y: memref<?xf32> {tk.shape = "R"}) {
  %one = arith.constant 1 : index
  tk.compute "Y" %Y[%r] reduce add(%k in 1099511627776) : memref<?xf32> {
    %next = arith.addi %r, %one : index
    %start = memref.load %Offsets[%r] : memref<?xi64>
    %end = memref.load %Offsets[%next] : memref<?xi64>
    %place = arith.index_cast %k : index to i64
    %started = arith.cmpi sge, %place, %start : i64
    %unfinished = arith.cmpi slt, %place, %end : i64
    %inside = arith.andi %started, %unfinished : i1
    tk.where %inside
    %column = memref.load %Columns[%k] : memref<?xi32>
    %c = arith.index_cast %column : i32 to index
    %value = memref.load %Values[%k] : memref<?xf32>
    %x = memref.load %X[%c] : memref<?xf32>
    %term = arith.mulf %value, %x : f32
    tk.yield %term : f32
  }
  return
}

func.func @lower_triangle(%A: memref<70x70xf32>, %B: memref<70x40xf32>, %Y: memref<70x40xf32>) {
  tk.compute "Y" %Y[%i, %j] reduce add(%k in 70) : memref<70x40xf32> {
    %inside = arith.cmpi sle, %k, %i : index
    tk.where %inside
    %a = memref.load %A[%i, %k] : memref<70x70xf32>
    %b = memref.load %B[%k, %j] : memref<70x40xf32>
    %term = arith.mulf %a, %b : f32
    tk.yield %term : f32
  }
  return
}
