// The class MatchData.
#include <algorithm>

#include "corelib/array/array.h"
#include "corelib/hash/hash.h"
#include "corelib/range/range.h"
#include "corelib/regexp/match.h"

namespace rb {

Class* cMatchData;

namespace {

FixedList<NamedGroup>& named_groups_of(const MatchData* match) {
  static FixedList<NamedGroup> none;
  return is<Regexp>(match->matcher) ? *as<Regexp>(match->matcher)->pattern()->named_groups : none;
}

Regexp* regexp_of(MatchData* self) {
  if (is<Regexp>(self->matcher)) return as<Regexp>(self->matcher);
  return regexp_new(regexp_quote(as<String>(self->matcher)->text())->text());
}

Array* groups_from(MatchData* self, size_t first) {
  Array* groups = new_array(self->group_count);
  for (size_t index = first; index < self->group_count; ++index)
    array_push(groups, self->group(index));
  return groups;
}

Value element(MatchData* self, Value reference, Optional count) {
  if (count.present()) return send(groups_from(self, 0), "[]"_sym, reference, *count);
  if (is<Range>(reference)) return send(groups_from(self, 0), "[]"_sym, reference);
  return self->group(self->group_index(reference));
}

Array* values_at(MatchData* self, Args references) {
  Array* values = new_array(references.size());
  for (const Value reference : references) {
    if (is<Range>(reference)) {
      array_concat(values, to_ary(send(groups_from(self, 0), "values_at"_sym, reference)));
    } else {
      array_push(values, self->group(self->group_index(reference)));
    }
  }
  return values;
}

Hash* named_values(MatchData* self, bool symbolize) {
  Hash* values = new_hash();
  for (const NamedGroup& group : named_groups_of(self)) {
    const Value key = symbolize ? group.name : string_new(symbol_name(group.name));
    hash_set(values, key, match_named_group(self, group.name));
  }
  return values;
}

Hash* deconstruct_keys(MatchData* self, Value keys) {
  if (keys.is_nil()) return named_values(self, true);
  if (!is<Array>(keys)) raise_wrong_type(keys, "Array or nil");
  Hash* values = new_hash();
  if (as<Array>(keys)->size() > named_groups_of(self).size) return values;
  for (const Value key : array_dup(as<Array>(keys))->elements()) {
    if (!key.is_symbol()) raise_wrong_type(key, "Symbol");
    if (self->find_named_group(key) < 0) break;
    hash_set(values, key, match_named_group(self, key));
  }
  return values;
}

size_t existing_group(MatchData* self, Value reference) {
  const bool is_name = reference.is_symbol() || is<String>(reference);
  const int64_t index = is_name ? self->group_index(reference) : to_int64(reference);
  if (static_cast<size_t>(index) >= self->group_count)
    raise(eIndexError, "index %ld out of matches", index);
  return index;
}

template <size_t Span::* kEdge, bool kInBytes>
Value position(MatchData* self, Value reference) {
  const size_t offset = self->groups()[existing_group(self, reference)].*kEdge;
  if (offset == kUnmatched) return kNil;
  return fixnum(static_cast<int64_t>(kInBytes ? offset : self->index_at(offset)));
}

template <bool kInBytes>
Array* positions(MatchData* self, Value reference) {
  return array_of(position<&Span::begin, kInBytes>(self, reference),
                  position<&Span::end, kInBytes>(self, reference));
}

Value matched_length(MatchData* self, Value reference) {
  const String* group = self->group(existing_group(self, reference));
  return group == nullptr ? kNil : fixnum(static_cast<int64_t>(group->text().length()));
}

bool equals(MatchData* self, Value value) {
  MatchData* other = try_as<MatchData>(value);
  return other != nullptr && string_equal(self->subject, other->subject) &&
         equal(regexp_of(self), regexp_of(other)) &&
         std::equal(self->groups(), self->groups() + self->group_count, other->groups(),
                    other->groups() + other->group_count,
                    [](Span a, Span b) { return a.begin == b.begin && a.end == b.end; });
}

String* inspect_match(MatchData* self) {
  StringBuilder out;
  out.append("#<MatchData ");
  out.append_inspect(self->group(0));
  FixedList<NamedGroup>& names = named_groups_of(self);
  for (size_t index = 1; index < self->group_count; ++index) {
    out.append(' ');
    // Where some groups have names, the others do not capture.
    if (index <= names.size) {
      out.append(symbol_name(names.begin()[index - 1].name));
    } else {
      out.append_integer(static_cast<int64_t>(index));
    }
    out.append(':');
    out.append_inspect(self->group(index));
  }
  out.append('>');
  return out.finish();
}

}  // namespace

int64_t MatchData::find_named_group(Value name) {
  int64_t found = -1;
  for (const NamedGroup& group : named_groups_of(this)) {
    if (group.name == name && (matched(group.index) || !matched(found))) found = group.index;
  }
  return found;
}

int64_t MatchData::group_index(Value reference) {
  if (!reference.is_symbol() && !is<String>(reference)) {
    const int64_t index = to_int64(reference);
    return index < 0 ? index + static_cast<int64_t>(group_count) : index;
  }
  const int64_t index = find_named_group(
      reference.is_symbol() ? reference : find_symbol(as<String>(reference)->view()));
  if (index < 0) raise(eIndexError, "undefined group name reference: %s", to_s_cstr(reference));
  return index;
}

Value match_group(Value match, int64_t index) {
  return is<MatchData>(match) ? as<MatchData>(match)->group(index) : nullptr;
}

Value match_named_group(Value match, Value name) {
  return is<MatchData>(match) ? match_group(match, as<MatchData>(match)->find_named_group(name))
                              : kNil;
}

Value match_before(Value value) {
  MatchData* match = try_as<MatchData>(value);
  return match != nullptr ? string_substring(match->subject, 0, match->whole().begin) : nullptr;
}

Value match_after(Value value) {
  MatchData* match = try_as<MatchData>(value);
  return match != nullptr ? string_substring(match->subject, match->whole().end) : nullptr;
}

Value match_last_group(Value value) {
  MatchData* match = try_as<MatchData>(value);
  for (size_t index = match != nullptr ? match->group_count - 1 : 0; index > 0; --index) {
    if (match->matched(index)) return match->group(index);
  }
  return kNil;
}

void define_match_data() {
  Class* klass = cMatchData = define_class<MatchData>("MatchData", cObject, nullptr, nullptr);
  undef_method(singleton_class_of(klass), "new"_sym);
  def(klass, "[]", element);
  def(klass, "to_a", [](MatchData* self) { return groups_from(self, 0); });
  def(klass, {"captures", "deconstruct"}, [](MatchData* self) { return groups_from(self, 1); });
  def(klass, "values_at", values_at);
  def(klass, "named_captures", [](MatchData* self, Keywords options) {
    options.permit({"symbolize_names"_sym});
    return named_values(self, options.get("symbolize_names"_sym).truthy());
  });
  def(klass, "deconstruct_keys", deconstruct_keys);
  def(klass, "names", [](MatchData* self) { return group_names(regexp_of(self)->pattern()); });
  def(klass, {"size", "length"}, [](MatchData* self) { return self->group_count; });
  def(klass, "to_s", [](MatchData* self) { return self->group(0); });
  def(klass, "match", [](MatchData* self, Value reference) {
    return self->group(existing_group(self, reference));
  });
  def(klass, "match_length", matched_length);
  def(klass, "pre_match", match_before);
  def(klass, "post_match", match_after);
  def(klass, "string", [](MatchData* self) { return self->subject; });
  def(klass, "regexp", regexp_of);
  def(klass, "begin", position<&Span::begin, false>);
  def(klass, "end", position<&Span::end, false>);
  def(klass, "offset", positions<false>);
  def(klass, "bytebegin", position<&Span::begin, true>);
  def(klass, "byteend", position<&Span::end, true>);
  def(klass, "byteoffset", positions<true>);
  def(klass, {"==", "eql?"}, equals);
  def(klass, "hash", [](MatchData* self) {
    return hash_result(hash_combine(string_hash(self->subject), self->whole().end));
  });
  def(klass, {"dup", "clone"}, [](MatchData* self) {
    auto* copy = allocate<MatchData>(cMatchData, self->group_count * sizeof(Span));
    *copy = {{copy->header}, self->subject, self->matcher, self->group_count};
    std::copy_n(self->groups(), self->group_count, copy->groups());
    return copy;
  });
  def(klass, "inspect", inspect_match);
}

}  // namespace rb
