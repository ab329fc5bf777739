// Prints the typed header: for each function, one that C and C++ can call with plain arguments.
#include "base/elements.h"
#include "compiler/export/parts.h"

#include <inttypes.h>

#define PRINT(...) tk_append_format(c->arena, out, __VA_ARGS__)

// The keywords of C and C++, and the standard headers' macros that a parameter might be named
// after. Each has a space on both sides.
static const char reserved[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " decltype default delete do double dynamic_cast else enum explicit export extern false float"
    " for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator"
    " or or_eq private protected public register reinterpret_cast requires restrict return short"
    " signed sizeof static static_assert static_cast struct switch template this thread_local throw"
    " true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void"
    " volatile while xor xor_eq BUFSIZ EDOM EOF ERANGE I INFINITY NAN NDEBUG NULL complex errno"
    " imaginary linux noreturn stderr stdin stdout unix ";

// Names such as size_t and INT_MAX belong to some header, and so do those with these beginnings.
static bool may_be_taken(tk_arena *arena, const char *name) {
  const char *last = strrchr(name, '_');
  bool is_macro = last && strlen(last) > 2 && !strpbrk(name, "abcdefghijklmnopqrstuvwxyz");
  return is_macro || (last && tk_equal(last, "_t")) || tk_starts_with(name, "DL") ||
         tk_starts_with(name, "M_") || strstr(reserved, tk_format(arena, " %s ", name));
}

typedef TK_LIST(const char *) names;

// Names are interned, so that their addresses tell them apart.
static bool claim(const tk_contents *c, tk_map *taken, const char *name) {
  const void *key = tk_string_attr(c->session->context, name).ptr;
  if (tk_map_get(taken, key)) return false;
  tk_map_put(c->arena, taken, key, key);
  return true;
}

static names name_parameters(const tk_contents *c, const tk_function_record *function) {
  const tk_parameter_record *parameters = tk_records(c, function->parameters);
  names chosen = {0};
  tk_map taken = {0};
  for (uint32_t p = 0; p < function->parameters.count; p++) {
    const char *name = tk_string_in(c, parameters[p].name);
    if (!tk_is_identifier(name) || *name == '_' || tk_starts_with(name, "tk_"))
      name = tk_format(c->arena, "arg%u", p);
    if (may_be_taken(c->arena, name)) name = tk_format(c->arena, "%s_", name);
    while (!claim(c, &taken, name)) name = tk_format(c->arena, "%s_%u", name, p);
    TK_PUSH(c->arena, chosen, name);
  }
  return chosen;
}

static const tk_element *element_of(const tk_parameter_record *p) {
  return tk_dlpack_element(p->type_code, p->type_bits);
}

static bool is_float(const tk_parameter_record *p) { return tk_element_is_float(element_of(p)); }

// C has no portable floats under 32 bits, so those come as floats, which the runtime rounds.
static const char *c_type(tk_arena *arena, const tk_parameter_record *p) {
  if (p->is_tensor) return "const DLTensor *";
  if (is_float(p)) return p->type_bits == 64 ? "double " : "float ";
  if (p->type_code == TK_DL_BOOL) return "bool ";
  return tk_format(arena, "int%u_t ", tk_elements[element_of(p)->widens].bits);
}

// "f32[M, 4], read"
static void describe(const tk_contents *c, const tk_parameter_record *p, tk_bytes *out) {
  static const char *const uses[] = {"unused", "read", "written", "read and written"};
  const tk_dimension_record *dimensions = tk_records(c, p->dimensions);
  PRINT("%s", element_of(p)->name);
  if (p->type_lanes > 1) PRINT("x%u", p->type_lanes);
  if (!p->is_tensor) return;
  PRINT("[");
  for (uint32_t d = 0; d < p->dimensions.count; d++) {
    if (d) PRINT(", ");
    if (dimensions[d].extent == TK_EXTENT_DYNAMIC)
      PRINT("%s", tk_comment(c->arena, tk_string_in(c, dimensions[d].text)));
    else
      PRINT("%" PRId64, dimensions[d].extent);
  }
  PRINT("], %s", uses[p->access & (TK_ACCESS_READ | TK_ACCESS_WRITE)]);
}

static void print_function(const tk_contents *c, const tk_function_record *function,
                           const char *symbol, tk_bytes *out) {
  const tk_parameter_record *parameters = tk_records(c, function->parameters);
  names list = name_parameters(c, function);
  PRINT("\ntk_entry tk_entry_%s;\n\n// Calls %s.\n", symbol,
        tk_comment(c->arena, tk_string_in(c, function->name)));
  TK_EACH (name, list) {
    PRINT("//   %s: ", name);
    describe(c, &parameters[name_at], out);
    PRINT("\n");
  }
  PRINT("static inline tk_status tk_run_%s(%s", symbol, list.count ? "" : "void");
  TK_EACH (name, list)
    PRINT("%s\n    %s%s", name_at ? "," : "", c_type(c->arena, &parameters[name_at]), name);
  PRINT(") {\n%s", list.count ? "  const tk_arg tk_args[] = {\n" : "");
  TK_EACH (name, list) {
    const tk_parameter_record *p = &parameters[name_at];
    const char *kind = p->is_tensor ? "tensor" : is_float(p) ? "float" : "int";
    bool is_widened = !p->is_tensor && is_float(p) && p->type_bits < 64;
    PRINT("    tk_arg_%s(%s%s),\n", kind, is_widened ? "(double)" : "", name);
  }
  PRINT("%s  return tk_entry_%s(tk_runtime_table(), %s, %d);\n}\n", list.count ? "  };\n" : "",
        symbol, list.count ? "tk_args" : "NULL", list.count);
}

tk_bytes tk_export_header(const tk_contents *c) {
  const tk_function_record *functions = tk_records(c, c->header->functions);
  tk_bytes text = {0}, *out = &text;
  const char *guard = tk_format(c->arena, "TK_HEADER_OF_%s", TK_AT(c->names, 0));
  PRINT("// Written by tk-translate. Link the export of the same source, and libtkrt.\n"
        "// Each function checks its arguments as tk_call does, and gives TK_OK or a failure.\n"
        "#ifndef %s\n#define %s\n\n#include <tk/export.h>\n\n"
        "#ifdef __cplusplus\nextern \"C\" {\n#endif\n",
        guard, guard);
  TK_EACH (name, c->names) print_function(c, &functions[name_at], name, out);
  PRINT("\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
  return text;
}
