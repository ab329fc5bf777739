// RUN: tk-opt %s --split-input-file --verify-diagnostics | tk-opt | FileCheck %s

// CHECK: %[[SITES:.+]] = tk.sites "one", "two"
// CHECK: tk.expect %arg0 else %[[SITES]][1]
func.func @round_trip(%holds: i1) {
  %sites = tk.sites "one", "two"
  %ok = tk.expect %holds else %sites[1]
  return
}
// -----
func.func @no_message() {
  // expected-error @+1 {{expected a message, in quotes}}
  %sites = tk.sites 1
  return
}
// -----
func.func @no_such_site(%holds: i1) {
  %sites = tk.sites "one"
  // expected-error @+1 {{there is no site 1}}
  %ok = tk.expect %holds else %sites[1]
  return
}
// -----
func.func @wide_sites() {
  // expected-error @+1 {{tk.sites gives an i32}}
  %sites = "tk.sites"() {messages = ["one"]} : () -> i64
  return
}
// -----
func.func @no_condition(%x: i32) {
  // expected-error @+1 {{tk.expect takes an i1 and an i32, and gives an i1}}
  %ok = "tk.expect"(%x, %x) {site = 0} : (i32, i32) -> i1
  return
}
// -----
// expected-error @+1 {{tk.independent belongs on tk.for or tk.compute}}
func.func @vouches_for_all() attributes {tk.independent} { return }
// -----
// expected-error @+1 {{tk.unchecked belongs on an op}}
func.func @on_a_parameter(%A: memref<4xf32> {tk.unchecked}) { return }
