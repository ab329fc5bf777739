// Where the tk.* attributes may stand, and what they hold.
// RUN: tk-opt %s --split-input-file --verify-diagnostics

func.func @f(%n: index,
             // expected-error @+1 {{unknown attribute 'tk.shapes'; expected tk.shape, tk.name, tk.prefix, tk.unchecked or tk.independent}}
             %A: memref<?xf32> {tk.shapes = "N"}) { return }

// -----
// expected-error @+1 {{tk.shape belongs on a function's parameter}}
func.func @f() attributes {tk.shape = "N"} { return }

// -----
// expected-error @+1 {{tk.name belongs on a function's parameter}}
func.func private @f() -> (f32 {tk.name = "x"})

// -----
// expected-error @+1 {{tk.prefix belongs on builtin.module}}
func.func @f(%n: index {tk.prefix = "a"}) { return }

// -----
// expected-error @+1 {{tk.name must be a string}}
func.func @f(%n: index {tk.name = 1}) { return }

// -----
// expected-error @+1 {{tk.in_place must be a list of integers}}
func.func @f(%A: memref<f32> {tk.in_place = [0]}) { return }

// -----
// expected-error @+1 {{tk.host must be a unit}}
func.func @f() attributes {tk.host = true} { return }

// -----
// expected-error @+1 {{tk.signature must be a dictionary}}
func.func @f() attributes {tk.signature} { return }

// -----
// expected-error @+1 {{tk.shape goes on a ranked memref, not on index}}
func.func @f(%n: index {tk.shape = "N"}) { return }

// -----
// expected-error @+1 {{tk.shape "N" has 1 extent, but the parameter has rank 2}}
func.func @f(%A: memref<?x?xf32> {tk.shape = "N"}) { return }
