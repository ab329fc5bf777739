"""Draws index arithmetic as IR, each value with a function that computes it."""

import collections
import operator
import random


def toward_zero(x, y):
    return x // y if x >= 0 else -(-x // y)


def unsigned(x):
    return x % 2**64


def wrap(x):
    return unsigned(x + 2**63) - 2**63


BINARY = {"addi": operator.add, "subi": operator.sub, "minsi": min, "maxsi": max}
BY_CONSTANT = {
    "muli": operator.mul,
    "divsi": toward_zero,
    "remsi": lambda x, y: x - y * toward_zero(x, y),
    "remui": lambda x, y: unsigned(x) % y,
    "floordivsi": operator.floordiv,
    "ceildivsi": lambda x, y: -(-x // y),
    "shrsi": operator.rshift,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
}
PREDICATES = {
    "eq": operator.eq,
    "ne": operator.ne,
    "slt": operator.lt,
    "sge": operator.ge,
    "sgt": operator.gt,
    "ult": lambda x, y: unsigned(x) < unsigned(y),
    "uge": lambda x, y: unsigned(x) >= unsigned(y),
}
LOGIC = {"andi": operator.and_, "ori": operator.or_, "xori": operator.xor}

# A value's name in the IR, and a function that computes it from the values of the variables.
Value = collections.namedtuple("Value", "name of")


class Writer:
    def __init__(self, seed, fit=wrap):
        self.random, self.lines, self.fit = random.Random(seed), [], fit

    def emit(self, text, of):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return Value(f"%v{len(self.lines) - 1}", of)

    def constant(self, number):
        return self.emit(f"arith.constant {number} : index", lambda _: number)

    def apply(self, table, name, x, y, of_type="index"):
        text = f"arith.{name} {x.name}, {y.name} : {of_type}"
        return self.emit(text, lambda v: self.fit(table[name](x.of(v), y.of(v))))

    def index(self, variables, depth):
        choice = self.random.random()
        if depth == 0:
            if choice < 0.2:
                return self.constant(self.random.randint(-1, 4))
            name = self.random.choice(variables)
            return Value(f"%{name}", lambda v: v[name])
        x = self.index(variables, depth - 1)
        if choice < 0.35:
            y = self.constant(self.random.randint(1, 4))
            return self.apply(BY_CONSTANT, self.random.choice(list(BY_CONSTANT)), x, y)
        y = self.index(variables, self.random.randrange(depth))
        if choice < 0.92:
            return self.apply(BINARY, self.random.choice(["addi", "addi", *BINARY]), x, y)
        test = self.condition(variables, 0)
        text = f"arith.select {test.name}, {x.name}, {y.name} : index"
        return self.emit(text, lambda v: (x if test.of(v) else y).of(v))

    def condition(self, variables, depth):
        if depth:
            x, y = (self.condition(variables, depth - 1) for _ in range(2))
            return self.apply(LOGIC, self.random.choice(list(LOGIC)), x, y, "i1")
        x, y = self.index(variables, 1), self.index(variables, 0)
        name = self.random.choice(list(PREDICATES))
        text = f"arith.cmpi {name}, {x.name}, {y.name} : index"
        return self.emit(text, lambda v: PREDICATES[name](x.of(v), y.of(v)))

    def function(self, parameters):
        body = "\n".join(self.lines)
        return f"func.func @f({parameters}) {{\n%one = arith.constant 1 : i32\n{body}\nreturn\n}}"
