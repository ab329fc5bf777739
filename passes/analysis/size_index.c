#include "passes/analysis/size_index.h"

#include "passes/analysis/extent.h"

static _Thread_local tk_size_index *current;

void tk_open_size_index(tk_size_index *index, tk_arena *arena) {
  *index = (tk_size_index){arena, current};
  current = index;
}

void tk_close_size_index(const tk_size_index *index) { current = index->outer; }

tk_shape tk_parsed_shape(tk_arena *arena, MlirAttribute text) {
  if (!text.ptr) return (tk_shape){0};
  tk_shape *shape = current ? tk_map_get(&current->shapes, text.ptr) : NULL;
  if (shape) return *shape;
  if (current) arena = current->arena;
  tk_parse_shape(arena, tk_text(text), shape = TK_NEW(arena, tk_shape, 1));
  if (current) tk_map_put(arena, &current->shapes, text.ptr, shape);
  return *shape;
}

static const void *key_of(MlirOperation function, const char *text) {
  return tk_string_attr(mlirOperationGetContext(function), text).ptr;
}

static void offer(tk_size_index *index, const void *key, tk_size_place place) {
  tk_size_place *known = tk_map_get(&index->places, key);
  if (known && known->dimension >= 0 && (known->is_static || !place.is_static)) return;
  if (!known)
    tk_map_put(index->arena, &index->places, key, known = TK_NEW(index->arena, tk_size_place, 1));
  *known = place;
}

static void fill(tk_size_index *index, MlirOperation function) {
  index->places = (tk_map){0};
  for (int p = 0; p < tk_argument_count(tk_body(function)); p++) {
    MlirValue parameter = tk_argument(tk_body(function), p);
    const char *name = tk_text(tk_argument_attribute(function, p, "tk.name"));
    if (tk_is_index(parameter) || mlirTypeIsAInteger(tk_type(parameter)))
      offer(index, key_of(function, name), (tk_size_place){p, -1});
    tk_shape shape = tk_parameter_shape(index->arena, function, p);
    TK_EACH (expression, shape) {
      tk_size_place place = {p, expression_at,
                             tk_static_extent(parameter, expression_at) != TK_DYNAMIC};
      if (tk_lone_size(expression))
        offer(index, key_of(function, tk_lone_size(expression)), place);
      else if (expression.terms.count > 1 && !place.is_static)
        offer(index, key_of(function, expression.text), place);
    }
  }
}

const tk_size_place *tk_place_of_size(tk_arena *arena, MlirOperation function, const char *text) {
  tk_size_index own = {arena}, *index = current ? current : &own;
  MlirAttribute type = tk_attribute(function, "function_type"),
                attributes = tk_attribute(function, "arg_attrs");
  if (index->type.ptr != type.ptr || index->attributes.ptr != attributes.ptr) fill(index, function);
  index->type = type;
  index->attributes = attributes;
  return tk_map_get(&index->places, key_of(function, text));
}
