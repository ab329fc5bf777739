!Rows = memref<?x?xf32>

// A whole sort, if K is N.
func.func @top_k(%X: !Rows {tk.shape = "R,N"}, %V: !Rows {tk.shape = "R,K"},
                 %I: memref<?x?xi32> {tk.shape = "R,K"}) {
  %N = tk.dim %X[1] : !Rows
  tk.sort %V[%r, %c], %I[%r, %c] descending(%c in %N) : !Rows, memref<?x?xi32> {
    %x = memref.load %X[%r, %c] : !Rows
    %i = arith.index_cast %c : index to i32
    tk.yield %x, %i : f32, i32
  }
  return
}

func.func @columns_in_place(%Keys: memref<150x3xi64>, %Load: memref<150x3xf16>) {
  tk.sort %Keys[%r, %c], %Load[%r, %c] ascending unsigned(%r) : memref<150x3xi64>, memref<150x3xf16> {
    %key = memref.load %Keys[%r, %c] : memref<150x3xi64>
    %load = memref.load %Load[%r, %c] : memref<150x3xf16>
    tk.yield %key, %load : i64, f16
  }
  return
}

// By A, and then by B from the greatest down.
func.func @two_keys(%A: memref<?xi8> {tk.shape = "N"}, %B: memref<?xf32> {tk.shape = "N"},
                    %I: memref<?xindex> {tk.shape = "N"}) {
  tk.sort %I[%i] by(%i) : memref<?xindex> {
    %a = memref.load %A[%i] : memref<?xi8>
    %b = memref.load %B[%i] : memref<?xf32>
    tk.yield %a, %b, %i : i8, f32, index
  } before {
  ^bb0(%a: i8, %b: f32, %i: index, %other_a: i8, %other_b: f32, %j: index):
    %less = arith.cmpi slt, %a, %other_a : i8
    %same = arith.cmpi eq, %a, %other_a : i8
    %greater = arith.cmpf oge, %b, %other_b : f32
    %first = arith.select %same, %greater, %less : i1
    tk.yield %first : i1
  }
  return
}

// The combiner shows the order of the updates.
func.func @rows_in_order(%At: memref<?xindex> {tk.shape = "N"}, %X: memref<?x35xi32> {tk.shape = "N,35"},
                         %Y: memref<?x35xi32>) {
  %N = tk.dim %At[0] : memref<?xindex>
  %three = arith.constant 3 : i32
  tk.scatter %Y (%i in %N, %j in 35) : memref<?x35xi32> {
    %row = memref.load %At[%i] : memref<?xindex>
    %x = memref.load %X[%i, %j] : memref<?x35xi32>
    tk.yield %x, %row, %j : i32, index, index
  } combine {
  ^bb0(%old: i32, %x: i32):
    %tripled = arith.muli %old, %three : i32
    %new = arith.addi %tripled, %x : i32
    tk.yield %new : i32
  }
  return
}

// A negative index is padding.
func.func @weights_and_counts(%At: memref<?xindex> {tk.shape = "N"}, %X: memref<?xf32> {tk.shape = "N"},
                              %Sums: memref<300xf32>, %Counts: memref<300xi32>) {
  %N = tk.dim %At[0] : memref<?xindex>
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : i32
  tk.scatter %Sums add(%i in %N) : memref<300xf32> {
    %bin = memref.load %At[%i] : memref<?xindex>
    %is_real = arith.cmpi sge, %bin, %zero : index
    tk.where %is_real
    %x = memref.load %X[%i] : memref<?xf32>
    tk.yield %x, %bin : f32, index
  }
  tk.scatter %Counts add(%i in %N) : memref<300xi32> {
    %bin = memref.load %At[%i] : memref<?xindex>
    %kept = arith.maxsi %bin, %zero : index
    tk.yield %one, %kept : i32, index
  }
  return
}

func.func @last_stays(%At: memref<2x40x33xindex>, %X: memref<2x40x33xi16>, %Y: memref<2x7x33xi16>) {
  tk.scatter %Y (%b in 2, %i in 40, %j in 33) : memref<2x7x33xi16> {
    %row = memref.load %At[%b, %i, %j] : memref<2x40x33xindex>
    %x = memref.load %X[%b, %i, %j] : memref<2x40x33xi16>
    tk.yield %x, %b, %row, %j : i16, index, index, index
  }
  return
}
