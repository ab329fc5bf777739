// Loads and stores. vloadn and vstoren need only the alignment of a scalar, which any view has.
#include "compiler/backends/opencl/printer.h"
#include "passes/gpu/lowering.h"

const char *opencl_space_of(MlirValue buffer) {
  MlirOperation kernel = tk_argument_owner(buffer);
  if (!kernel.ptr) return "private";
  int64_t attribution = mlirBlockArgumentGetArgNumber(buffer) - tk_parameter_count(kernel);
  if (attribution < 0) return "global";
  const char *shared = "workgroup_attributions";
  return tk_has(kernel, shared) && attribution < tk_integer_of(kernel, shared) ? "local"
                                                                               : "private";
}

// Signed, since a view that runs backwards has its elements below the one at index 0.
static opencl_expression index_of(opencl_printer *p, MlirOperation op, tk_access access) {
  return opencl_signed(p, opencl_scalar_of(p, tk_operand(op, access.first_index)));
}

const char *opencl_address_of(opencl_printer *p, MlirOperation op, int lane) {
  tk_access access = tk_access_of(op);
  opencl_expression buffer = opencl_scalar_of(p, access.memref);
  const char *first = OPENCL_FILL(p, buffer.type, "$0 + $1", buffer, index_of(p, op, access)).text;
  return lane ? tk_format(p->arena, "%s + %d", first, lane) : first;
}

static const char *element_of(opencl_printer *p, MlirOperation op, tk_access access, int lane) {
  const char *buffer = opencl_scalar_of(p, access.memref).text;
  const char *index = index_of(p, op, access).text;
  return lane ? tk_format(p->arena, "%s[%s + %d]", buffer, index, lane)
              : tk_format(p->arena, "%s[%s]", buffer, index);
}

opencl_pieces opencl_load(opencl_printer *p, MlirOperation op) {
  tk_access access = tk_access_of(op);
  opencl_pieces pieces = opencl_split(p, tk_type(tk_result(op, 0)));
  int lane = 0;
  TK_EACH (piece, pieces) {
    int count = piece.type.lanes;
    pieces.items[piece_at].text =
        count == 1 ? element_of(p, op, access, lane)
                   : tk_format(p->arena, "vload%d(0, %s)", count, opencl_address_of(p, op, lane));
    lane += count;
  }
  return pieces;
}

static void print_store(opencl_printer *p, MlirOperation op, tk_access access) {
  opencl_pieces pieces = opencl_pieces_of(p, tk_operand(op, 0));
  int lane = 0;
  TK_EACH (piece, pieces) {
    int count = piece.type.lanes;
    if (count == 1)
      opencl_line(p, "%s = %s;", element_of(p, op, access, lane), piece.text);
    else
      opencl_line(p, "vstore%d(%s, 0, %s);", count, piece.text, opencl_address_of(p, op, lane));
    lane += count;
  }
}

bool opencl_print_access(opencl_printer *p, MlirOperation op) {
  tk_access access = tk_access_of(op);
  if (tk_is(op, "memref.load") || tk_is(op, "vector.load"))
    opencl_bind(p, tk_result(op, 0), opencl_declare(p, opencl_load(p, op)));
  else if (tk_is(op, "memref.store") || tk_is(op, "vector.store"))
    print_store(p, op, access);
  else
    return false;
  return true;
}
