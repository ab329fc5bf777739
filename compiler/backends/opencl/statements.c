// The ops of a block, in order: control flow, the thread's place, and the making of vectors.
#include "compiler/backends/opencl/printer.h"
#include "passes/gpu/block.h"
#include "passes/targets/opencl/opencl_abi.h"

static opencl_pieces pieces_of_all(opencl_printer *p, tk_values values) {
  opencl_pieces all = {0};
  TK_EACH (value, values) {
    opencl_pieces pieces = opencl_pieces_of(p, value);
    TK_EACH (piece, pieces) TK_PUSH(p->arena, all, piece);
  }
  return all;
}

// Declares and binds variables for `values`, which start as `initial` if there is any.
static opencl_pieces declare_all(opencl_printer *p, tk_values values, tk_values initial) {
  TK_EACH (value, values) {
    opencl_pieces pieces = opencl_split(p, tk_type(value));
    for (int i = 0; i < pieces.count && initial.count; i++)
      pieces.items[i] = opencl_convert(p, opencl_pieces_of(p, TK_AT(initial, value_at)).items[i],
                                       pieces.items[i].type);
    opencl_bind(p, value, opencl_declare(p, pieces));
  }
  return pieces_of_all(p, values);
}

static void alias_all(opencl_printer *p, tk_values values, tk_values others) {
  TK_EACH (value, values) opencl_bind(p, value, opencl_pieces_of(p, TK_AT(others, value_at)));
}

static bool mentions(const char *text, const char *variable) {
  size_t length = strlen(variable);
  for (const char *at = text; (at = strstr(at, variable)); at += length)
    if (at[length] < '0' || at[length] > '9') return true;
  return false;
}

// All at once, as a yield does: what reads a variable that an earlier one changes is copied first.
static void assign_all(opencl_printer *p, opencl_pieces variables, tk_values values) {
  opencl_pieces sources = pieces_of_all(p, values);
  TK_EACH (source, sources) {
    source = opencl_convert(p, source, TK_AT(variables, source_at).type);
    bool is_overwritten = false;
    for (int i = 0; i < source_at; i++)
      is_overwritten |= mentions(source.text, TK_AT(variables, i).text);
    TK_AT(sources, source_at) =
        is_overwritten ? opencl_declare(p, (opencl_pieces){&source, 1, 0}).items[0] : source;
  }
  TK_EACH (source, sources)
    if (!tk_equal(source.text, TK_AT(variables, source_at).text))
      opencl_line(p, "%s = %s;", TK_AT(variables, source_at).text, source.text);
}

// Prints a block, and assigns what it yields from operand `first` on.
static bool print_yielding(opencl_printer *p, MlirBlock block, int first, opencl_pieces variables) {
  if (!opencl_print_block(p, block)) return false;
  assign_all(p, variables, tk_operands(p->arena, mlirBlockGetTerminator(block), first));
  return true;
}

// Each lane of a masked load is such a branch, so it gets one line.
static bool print_guarded_load(opencl_printer *p, MlirOperation op) {
  if (tk_result_count(op) != 1) return false;
  MlirOperation load = tk_first(tk_body(op)), otherwise = tk_first(tk_block(op, 1));
  if (!tk_is(load, "memref.load") || !tk_is(tk_next(load), "scf.yield") ||
      !tk_same(tk_operand(tk_next(load), 0), tk_result(load, 0)) || !tk_is(otherwise, "scf.yield"))
    return false;
  opencl_pieces value = opencl_load(p, load);
  value.items[0] =
      OPENCL_FILL(p, value.items[0].type, "$0 ? $1 : $2", opencl_scalar_of(p, tk_operand(op, 0)),
                  value.items[0], opencl_scalar_of(p, tk_operand(otherwise, 0)));
  opencl_bind(p, tk_result(op, 0), opencl_declare(p, value));
  return true;
}

static bool print_if(opencl_printer *p, MlirOperation op) {
  if (print_guarded_load(p, op)) return true;
  opencl_pieces results = declare_all(p, tk_results(p->arena, op), TK_NO_VALUES);
  opencl_line(p, "if (%s) {", opencl_scalar_of(p, tk_operand(op, 0)).text);
  for (int side = 0; side < 2 && tk_block(op, side).ptr; side++) {
    if (side) opencl_line(p, "} else {");
    if (!print_yielding(p, tk_block(op, side), 0, results)) return false;
  }
  opencl_line(p, "}");
  return true;
}

static bool print_for(opencl_printer *p, MlirOperation op) {
  tk_values results = tk_results(p->arena, op);
  opencl_pieces variables = declare_all(p, results, tk_operands(p->arena, op, 3));
  alias_all(p, tk_arguments(p->arena, tk_body(op), 1), results);
  opencl_pieces counter = opencl_split(p, tk_type(tk_operand(op, 0)));
  counter.items[0].text = opencl_new_name(p, 'i');
  opencl_bind(p, tk_argument(tk_body(op), 0), counter);

  opencl_expression index = counter.items[0], limit = opencl_scalar_of(p, tk_operand(op, 1));
  const char *test =
      tk_has(op, "unsignedCmp")
          ? OPENCL_FILL(p, index.type, "$0 < $1", index, limit).text
          : OPENCL_FILL(p, index.type, "$0 < $1", opencl_signed(p, index), opencl_signed(p, limit))
                .text;
  opencl_line(p, "for (%s %s = %s; %s; %s += %s) {", opencl_type_name(p, index.type), index.text,
              opencl_scalar_of(p, tk_operand(op, 0)).text, test, index.text,
              opencl_scalar_of(p, tk_operand(op, 2)).text);
  if (!print_yielding(p, tk_body(op), 0, variables)) return false;
  opencl_line(p, "}");
  return true;
}

static bool print_while(opencl_printer *p, MlirOperation op) {
  MlirBlock before = tk_block(op, 0), after = tk_block(op, 1);
  tk_values results = tk_results(p->arena, op);
  opencl_pieces carried =
      declare_all(p, tk_arguments(p->arena, before, 0), tk_operands(p->arena, op, 0));
  opencl_pieces passed = declare_all(p, results, TK_NO_VALUES);
  alias_all(p, tk_arguments(p->arena, after, 0), results);
  opencl_line(p, "for (;;) {");
  if (!print_yielding(p, before, 1, passed)) return false;
  opencl_expression goes_on = opencl_scalar_of(p, tk_operand(mlirBlockGetTerminator(before), 0));
  opencl_line(p, "if (%s) break;", OPENCL_FILL(p, goes_on.type, "!$0", goes_on).text);
  if (!print_yielding(p, after, 0, carried)) return false;
  opencl_line(p, "}");
  return true;
}

// <tk/abi.h> says what `first` and `grid` are.
static bool print_position(opencl_printer *p, MlirOperation op) {
  if (!tk_is(op, "gpu.thread_id") && !tk_is(op, "gpu.block_id") && !tk_is(op, "gpu.grid_dim"))
    return false;
  tk_builder b = tk_builder_open(p->arena, op);
  int axis = tk_gpu_axis(&b, op);
  opencl_pieces place = opencl_split(p, b.index_type);
  place.items[0].text = tk_is(op, "gpu.thread_id") ? tk_format(p->arena, "THREAD_ID(%d)", axis)
                        : tk_is(op, "gpu.grid_dim")
                            ? tk_format(p->arena, "grid.%c", 'x' + axis)
                            : tk_format(p->arena, "first.%c + get_group_id(%d)", 'x' + axis, axis);
  opencl_bind(p, tk_result(op, 0), opencl_declare(p, place));
  return true;
}

// From vector.from_elements, or from the one operand of vector.broadcast.
static void print_vector(opencl_printer *p, MlirOperation op) {
  opencl_pieces pieces = opencl_split(p, tk_type(tk_result(op, 0)));
  bool is_splat = tk_operand_count(op) == 1;
  int next = 0;
  TK_EACH (piece, pieces) {
    opencl_expression list = {0};
    for (int lane = 0; lane < (is_splat ? 1 : piece.type.lanes); lane++) {
      opencl_expression x = opencl_scalar_of(p, tk_operand(op, is_splat ? 0 : next++));
      if (x.type.kind == OPENCL_BOOL && piece.type.lanes > 1)
        x = OPENCL_FILL(p, x.type, "$0 ? -1 : 0", x);
      list.text = lane ? tk_format(p->arena, "%s, %s", list.text, x.text) : x.text;
    }
    pieces.items[piece_at].text =
        piece.type.lanes == 1 ? list.text : OPENCL_FILL(p, piece.type, "($T)($0)", list).text;
  }
  opencl_define(p, tk_result(op, 0), pieces);
}

static void print_lane(opencl_printer *p, MlirOperation op, int result, int64_t lane) {
  opencl_pieces pieces = {0};
  TK_PUSH(p->arena, pieces, opencl_lane_of(p, tk_operand(op, 0), lane));
  opencl_bind(p, tk_result(op, result), pieces);
}

// The math functions ask this before they take a branch or go round a loop.
static bool is_any(MlirOperation op) {
  if (!tk_is(op, "vector.reduction") || tk_operand_count(op) != 1) return false;
  MlirAttribute either =
      mlirAttributeParseGet(mlirOperationGetContext(op), tk_ref("#vector.kind<or>"));
  return tk_bit_width(tk_type(tk_result(op, 0))) == 1 && tk_attribute(op, "kind").ptr == either.ptr;
}

static void print_any(opencl_printer *p, MlirOperation op) {
  opencl_pieces masks = opencl_pieces_of(p, tk_operand(op, 0));
  opencl_pieces any = opencl_split(p, tk_type(tk_result(op, 0)));
  opencl_expression *all = any.items;
  TK_EACH (mask, masks) {
    if (mask.type.lanes > 1) mask = OPENCL_FILL(p, all->type, "any($0)", mask);
    *all = mask_at ? OPENCL_FILL(p, all->type, "$0 | $1", *all, mask) : mask;
  }
  opencl_define(p, tk_result(op, 0), any);
}

// --tk-scalarize has put all other ways of arranging lanes in terms of these.
static bool print_lanes(opencl_printer *p, MlirOperation op) {
  if (tk_is(op, "vector.from_elements") || tk_is(op, "vector.broadcast")) {
    if (tk_lanes(tk_type(tk_operand(op, 0))) > 1) return false;
    print_vector(p, op);
  } else if (is_any(op)) {
    print_any(p, op);
  } else if (tk_is(op, "vector.to_elements")) {
    for (int lane = 0; lane < tk_result_count(op); lane++) print_lane(p, op, lane, lane);
  } else {
    tk_integers position = tk_integers_of(p->arena, op, "static_position");
    if (!tk_is(op, "vector.extract") || position.count != 1 || TK_AT(position, 0) < 0) return false;
    print_lane(p, op, 0, TK_AT(position, 0));
  }
  return true;
}

// Threads talk through buffers too, hence both fences.
static void print_barrier(opencl_printer *p, MlirOperation op) {
  if (!tk_has(op, TK_FOR_POCL)) {
    opencl_line(p, "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
    return;
  }
  opencl_definition(p, "POCL_BARRIER",
                    "// PoCL needs a barrier at each edge of a branch or loop that holds one.\n"
                    "#ifdef POCL_DEVICE_ADDRESS_BITS\n"
                    "#define POCL_BARRIER barrier(CLK_LOCAL_MEM_FENCE)\n"
                    "#else\n"
                    "#define POCL_BARRIER\n"
                    "#endif\n");
  opencl_line(p, "POCL_BARRIER;");
}

static bool check_types(MlirOperation op) {
  for (int i = 0; i < tk_result_count(op); i++) {
    MlirType type = tk_type(tk_result(op, i));
    if (!opencl_has_type(type) || mlirTypeIsAMemRef(type))
      return tk_error(op, "a value of type %s cannot be printed as OpenCL C", tk_spell(type).text);
  }
  return true;
}

static bool print_op(opencl_printer *p, MlirOperation op) {
  if (tk_is(op, "memref.alloca")) return true;  // declared at the kernel's start
  if (!check_types(op)) return false;
  if (tk_is(op, "arith.constant") || tk_is(op, "ub.poison")) return opencl_print_constant(p, op);
  if (tk_is_atomic(op)) return opencl_print_atomic(p, op);
  if (tk_is(op, "scf.if")) return print_if(p, op);
  if (tk_is(op, "scf.for")) return print_for(p, op);
  if (tk_is(op, "scf.while")) return print_while(p, op);
  if (tk_is(op, "gpu.barrier")) {
    print_barrier(p, op);
    return true;
  }
  return opencl_print_arithmetic(p, op) || opencl_print_access(p, op) || print_position(p, op) ||
         print_lanes(p, op) || tk_error(op, "%s cannot be printed as OpenCL C", tk_name(op));
}

bool opencl_print_block(opencl_printer *p, MlirBlock block) {
  MlirOperation terminator = mlirBlockGetTerminator(block);
  TK_EACH_OP (op, block)
    if (op.ptr != terminator.ptr && !print_op(p, op)) return false;
  return true;
}
