"""Prints a program that is too long to write out: the one that the argument names."""

import sys


def listed(pattern, count, between=", "):
    return between.join(pattern.replace("#", str(i)) for i in range(count))


def function(parameters, body=""):
    return f"func.func @f({parameters}) {{\n{body}\nreturn\n}}"


def parameters():
    return function(listed("%p#: f32", 16385))


def extents():
    return function(listed("%p#: memref<?x?x?x?x?xf32>", 3277))


def kernel_arguments():
    allocations = listed("%t# = tk.alloc : memref<2xf32>", 256, "\n")
    stores = listed("memref.store %v, %t#[%b] : memref<2xf32>", 256, "\n")
    return function("%v: f32", f"{allocations}\ntk.for %b in 2 blockIdx.x {{\n{stores}\n}}")


def host_values():
    squares = "\n".join(f"%x{i + 1} = arith.muli %x{i}, %x{i} : i8" for i in range(22000))
    test = '%ok = arith.cmpi eq, %x22000, %x0 : i8\ncf.assert %ok, "never"'
    return f"func.func @f(%x0: i8) attributes {{tk.host}} {{\n{squares}\n{test}\nreturn\n}}"


def inlining():
    helper = listed("%c# = arith.constant # : i32", 20000, "\n")
    calls = listed("call @g() : () -> ()", 51, "\n")
    return f"func.func private @g() {{\n{helper}\nreturn\n}}\n" + function("", calls)


def callback_arguments():
    return function("%x: i32", f'tk.call "g"({listed("%x", 65)}) : ({listed("i32", 65)}) -> ()')


def statics():
    return function("", listed("tk.once {}", 65536, "\n"))


def constant_bytes():
    """One number stands for 256 TiB of them."""
    big, small = "memref<70368744177664xf32>", "memref<1xf32>"
    constant = f"%W: {big} {{tk.constant = dense<1.0> : tensor<70368744177664xf32>}}"
    body = f"%w = memref.load %W[%i] : {big}\nmemref.store %w, %Y[%i] : {small}"
    return function(f"%i: index, %Y: {small},\n{constant}", body)


def regions():
    return function("", listed("tk.for %i# in 1 {", 5000, "\n") + "}" * 5000)


def minuses():
    return "#map = affine_map<(i) -> (" + "- " * 200000 + "i)>"


def long_chain():
    """Each stage takes the same rows as the last, and has a temporary of its own."""
    rows = "memref<?x?xf32>"
    body = [f"%R = tk.dim %t0[0] : {rows}", f"%C = tk.dim %t0[1] : {rows}"]
    body += [
        "%first = arith.constant 0 : index",
        listed(f"%u# = tk.alloc(%R, %C) : {rows}", 300, "\n"),
    ]
    buffers = ["%t0", *(f"%u{n}" for n in range(300)), "%Y"]
    for n, (source, output) in enumerate(zip(buffers, buffers[1:], strict=False)):
        body.append(f"""tk.compute "s{n}" {output}[%r, %c] : {rows} {{
          %x = memref.load {source}[%r, %c] : {rows}
          %head = memref.load {source}[%r, %first] : {rows}
          %y = arith.subf %x, %head : f32
          tk.yield %y : f32
        }}""")
    return function(
        ", ".join(f'{p}: {rows} {{tk.shape = "R,C"}}' for p in ("%t0", "%Y")), "\n".join(body)
    )


def flat():
    """Many signs that look like open brackets, and are none."""
    sets = "\n".join(f"#set{n} = affine_set<(i) : (i <= {n}, i >= 0)>" for n in range(300))
    string = '%x = arith.constant {note = "\\"' + "(" * 300 + '"} 0 : i32'
    return "\n".join(["// " + "{" * 300, sets, function("", string)])


print(globals()[sys.argv[1]]())
