// What each value is printed as: a variable, or the expression itself.
#include "compiler/backends/opencl/printer.h"

enum { LONGEST_INLINE = 48 };

opencl_pieces opencl_pieces_of(const opencl_printer *p, MlirValue value) {
  const opencl_pieces *pieces = tk_map_get(&p->values, value.ptr);
  assert(pieces && pieces->count);
  return *pieces;
}

opencl_expression opencl_lane_of(opencl_printer *p, MlirValue vector, int64_t lane) {
  const opencl_expression *piece = opencl_pieces_of(p, vector).items;
  for (; lane >= piece->type.lanes; piece++) lane -= piece->type.lanes;
  if (piece->type.lanes == 1) return *piece;
  opencl_type type = opencl_scalar_type(tk_type(vector));
  if (piece->constant) return opencl_constant(p, type, piece->constant + lane);
  return (opencl_expression){type, tk_format(p->arena, "%s.s%x%s", piece->text, (unsigned)lane,
                                             type.kind == OPENCL_BOOL ? " != 0" : "")};
}

void opencl_bind(opencl_printer *p, MlirValue value, opencl_pieces pieces) {
  opencl_pieces *kept = TK_NEW(p->arena, opencl_pieces, 1);
  *kept = pieces;
  tk_map_put(p->arena, &p->values, value.ptr, kept);
}

const char *opencl_new_name(opencl_printer *p, char letter) {
  return tk_format(p->arena, "%c%d", letter, p->variable_count++);
}

opencl_pieces opencl_declare(opencl_printer *p, opencl_pieces pieces) {
  opencl_pieces variables = {0};
  TK_EACH (piece, pieces) {
    const char *name = opencl_new_name(p, 'v');
    opencl_line(p, "%s %s%s%s;", opencl_type_name(p, piece.type), name, piece.text ? " = " : "",
                piece.text ? piece.text : "");
    TK_PUSH(p->arena, variables, (opencl_expression){piece.type, name});
  }
  return variables;
}

// Only a loop changes what an expression reads, so one may move to its use unless that is in a
// loop. Only a variable has lanes to name.
static bool can_move_to_use(opencl_printer *p, MlirValue value) {
  tk_ops users = tk_users(p->arena, value);
  if (users.count != 1) return false;
  MlirOperation user = TK_AT(users, 0);
  if (tk_is(user, "scf.for") || tk_is(user, "vector.extract") || tk_is(user, "vector.to_elements"))
    return false;
  for (; mlirOperationGetBlock(user).ptr != tk_defining_block(value).ptr; user = tk_parent(user))
    if (!tk_is(tk_parent(user), "scf.if")) return false;
  return true;
}

static bool is_variable(const char *text) {
  return text[1 + strspn(text + 1, "0123456789")] == '\0';
}

void opencl_define(opencl_printer *p, MlirValue value, opencl_pieces pieces) {
  bool moves = can_move_to_use(p, value);
  TK_EACH (piece, pieces) {
    if (piece.constant || is_variable(piece.text) ||
        (moves && strlen(piece.text) <= LONGEST_INLINE))
      continue;
    pieces.items[piece_at] = opencl_declare(p, (opencl_pieces){&piece, 1, 0}).items[0];
  }
  opencl_bind(p, value, pieces);
}
