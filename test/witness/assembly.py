"""Rewrites the inline assembly in Triton's IR, all but wgmma and mov, as plain IR and intrinsics.

Each piece becomes a call of a function, whose parameter %a3 is the assembly's $3. No rule here
knows of layouts, swizzles or phases: those are what the simulator is being tested on.
"""

import re

CALL = re.compile(r'call (.+?) asm (?:sideeffect )?"([^"]*)", "([^"]*)"\((.*)\)(?: #\d+)?')
SHARED, GLOBAL = "ptr addrspace(3)", "ptr addrspace(1)"
IN_BLOCK = "scope.cta.space.cta"


def at(pointer, kind, offset):
    return f"%at = getelementptr i8, {kind} {pointer}, i32 {offset}\n"


def coordinates(operands):
    return ", ".join(f"i32 {operand}" for operand in operands.split(", "))


def tma_load(rank, to, tensor, where, mbarrier):
    operands = f"{SHARED} {to}, {SHARED} {mbarrier}, ptr {tensor}, {coordinates(where)}"
    return f"call void @llvm.nvvm.cp.async.bulk.tensor.g2s.cta.tile.{rank}({operands}, i64 0, i1 0)"


def tma_store(rank, tensor, where, source):
    operands = f"{SHARED} {source}, ptr {tensor}, {coordinates(where)}"
    return f"call void @llvm.nvvm.cp.async.bulk.tensor.s2g.tile.{rank}({operands}, i64 0, i1 0)"


def copy(kind, to, offset, source, size, given):
    name = f"llvm.nvvm.cp.async.{kind}.shared.global.{int(size, 16)}.s"
    return (
        at(to, SHARED, offset) + f"call void @{name}({SHARED} %at, {GLOBAL} {source}, i32 {given})"
    )


def store(bits, to, offset, values):
    values, vector, text = values.split(", "), "poison", at(to, GLOBAL, offset)
    kind = f"<{len(values)} x i{bits}>"
    for n, value in enumerate(values):
        text += f"%v{n} = insertelement {kind} {vector}, i{bits} {value}, i32 {n}\n"
        vector = f"%v{n}"
    return text + f"store {kind} {vector}, {GLOBAL} %at"


def wait(mbarrier, parity):
    name = f"llvm.nvvm.mbarrier.try.wait.parity.{IN_BLOCK}"
    return f"""br label %again
again:
%over = call i1 @{name}({SHARED} {mbarrier}, i32 {parity})
br i1 %over, label %after, label %again
after:"""


def mbarrier(result, name):
    def write(pointer, number=None):
        more = f", i32 {number or 1}" if "inval" not in name else ""
        return f"call {result} @llvm.nvvm.mbarrier.{name}({SHARED} {pointer}{more})"

    return write


# In a pattern, _ is an operand or a number.
RULES = {
    r"mbarrier.init.shared::cta.b64 \[_\], _": mbarrier("void", "init.shared"),
    r"mbarrier.inval.shared::cta.b64 \[_\]": mbarrier("void", "inval.shared"),
    r"mbarrier.arrive.expect.tx.shared::cta.b64 ., \[_\], _": mbarrier(
        "i64", f"arrive.expect.tx.{IN_BLOCK}"
    ),
    r"mbarrier.arrive.shared::cta.b64 ., \[_\](?:, _)?": mbarrier("i64", f"arrive.{IN_BLOCK}"),
    r".* mbarrier.try.wait.parity.shared::cta.b64 complete, \[_\], _; @!complete bra.*": wait,
    r"cp.async.bulk.tensor.(.d).shared::cta.global\S* \[_\], \[_, {(.*)}\], \[_\]": tma_load,
    r"cp.async.bulk.tensor.(.d).global.shared::cta\S* \[_, {(.*)}\], \[_\]": tma_store,
    r"cp.async.(c.).shared.global \[ _ \+ _ \], \[ _ \+ 0 \], _, _": copy,
    r"st.global(?:.v.)?.b(\d+) \[ _ \+ _ \], { (.*) }": store,
}


def translate(text):
    text = " ".join(re.sub(r"\\0[9A]", " ", text).split()).rstrip(";").replace("$", "%a")
    guard, text = re.fullmatch(r"(?:@(%a\d+) )?(.*)", text).groups()
    for pattern, rule in RULES.items():
        if found := re.fullmatch(pattern.replace("_", r"([%\w]+)"), text):
            body = rule(*found.groups())
            return f"br i1 {guard or 1}, label %do, label %end\ndo:\n{body}\nbr label %end\nend:"
    raise NotImplementedError(f"no rule for Triton's assembly: {text}")


def types_of(arguments):
    """The type of each, whatever constant expressions they hold."""
    arguments = arguments.replace("addrspace(", "addrspace<")
    arguments = re.sub(r"addrspace<(\d)\)", r"addrspace<\1>", arguments)
    while "(" in arguments:
        arguments = re.sub(r"\([^()]*\)", "", arguments)
    types = (re.match(r"ptr addrspace<\d>|\w+", part)[0] for part in arguments.split(", "))
    return [kind.replace("<", "(").replace(">", ")") for kind in types]


def rewrite(ir):
    functions = {}

    def replace(call):
        result, text, _, arguments = call.groups()
        if "wgmma" in text or text.startswith("mov.b32"):
            return call[0]
        body = translate(text)
        assert result == "void", call[0]
        parameters = ", ".join(f"{kind} %a{n}" for n, kind in enumerate(types_of(arguments)))
        number = functions.setdefault(f"({parameters}) {{\n{body}\nret void\n}}\n", len(functions))
        return f"call void @assembly{number}({arguments})"

    ir = CALL.sub(replace, ir)
    # Triton counts on the GPU, which starts a block's dynamic shared memory at a multiple of 1,024.
    ir = re.sub(r"(@global_smem = .*, align) 16", r"\1 1024", ir)
    return ir + "".join(f"define internal void @assembly{n}{text}" for text, n in functions.items())
