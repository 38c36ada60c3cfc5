// Tests whether a literal holds a value, without making the literal: `[1, 5].include?(n)`,
// `"+-".include?(c)` and `when "a".."z"`.
#include "ruby/analysis/tree.h"
#include "ruby/emit/call_site.h"

namespace heddle::ruby {
namespace {

constexpr size_t kMostListed = 32;

// One bit for each ASCII character.
using Characters = __uint128_t;

std::optional<uint8_t> character_of(const ast::Node& node) {
  const auto* string = node.try_as<ast::String>();
  if (string == nullptr || string->bytes.size() != 1) return std::nullopt;
  const auto byte = static_cast<uint8_t>(string->bytes[0]);
  return byte < rb::entry::kCharacterCount ? std::optional(byte) : std::nullopt;
}

std::optional<Characters> characters_in(const ast::Node& literal) {
  Characters set = 0;
  if (const auto* string = literal.try_as<ast::String>()) {
    for (const char byte : string->bytes) {
      if (static_cast<uint8_t>(byte) >= rb::entry::kCharacterCount) return std::nullopt;
      set |= Characters{1} << byte;
    }
  } else if (const auto* range = literal.try_as<ast::Range>()) {
    const auto first = character_of(*range->first);
    const auto last = character_of(*range->last);
    if (!first || !last || *first > *last) return std::nullopt;
    for (int code = *first; code + range->exclusive <= *last; ++code) set |= Characters{1} << code;
  } else if (const auto* list = literal.try_as<ast::Array>()) {
    for (const ast::Node* element : list->elements) {
      const auto character = character_of(*element);
      if (!character) return std::nullopt;
      set |= Characters{1} << *character;
    }
  }
  return set != 0 ? std::optional(set) : std::nullopt;
}

bool is_integer_range(const ast::Node& literal) {
  const auto* range = literal.try_as<ast::Range>();
  const auto is_bound = [](const ast::Node* end) {
    return end->is<ast::Nil>() || small_integer(*end);
  };
  return range != nullptr && is_bound(range->first) && is_bound(range->last) &&
         !(range->first->is<ast::Nil>() && range->last->is<ast::Nil>());
}

bool is_list_of_words(const ast::Node& literal) {
  const auto* list = literal.try_as<ast::Array>();
  return list != nullptr && list->elements.size() <= kMostListed &&
         std::ranges::all_of(list->elements, [](const ast::Node* element) {
           return element->is<ast::Symbol>() || small_integer(*element);
         });
}

ir::Value test_character(Code& code, Shortcut& path, Characters set, const Operand& value) {
  const StringView string(code,
                          path.require_instance(value, offsetof(rb::entry::Core, string_class)));
  path.require(code.equal(string.length, code.word(1)));
  const ir::Value byte = string.only_byte(code);
  path.require(code.compare(Relation::Below, byte, code.word(rb::entry::kCharacterCount)));
  const ir::Value half =
      code.select(code.compare(Relation::Below, byte, code.word(64)),
                  code.word(static_cast<int64_t>(set)), code.word(static_cast<int64_t>(set >> 64)));
  return code.has_bits(code.shift_right(half, code.bit_and(byte, code.word(63))), 1, 1);
}

ir::Value test_range(Code& code, Shortcut& path, const ast::Range& range, const Operand& value) {
  path.choose_if(code.is_fixnum(value));
  const auto compare = [&](Relation relation, const ast::Node& end) {
    const auto bound = small_integer(end);
    return bound ? code.compare(relation, code.integer_of(value), code.word(*bound))
                 : code.truth(true);
  };
  const ir::Value is_above = compare(Relation::GreaterOrEqual, *range.first);
  return code.both(is_above,
                   compare(range.exclusive ? Relation::Less : Relation::LessOrEqual, *range.last));
}

// A Float or an object may equal an Integer, so those take the long way.
ir::Value test_words(Code& code, Shortcut& path, const ast::Array& list, const Operand& value) {
  const ir::Value word = code.word_unless_float(value);
  path.choose_if(code.bit_or(code.has_bits(word, 1, 1), code.has_bits(word, 7, 4)));
  ir::Value found = code.truth(false);
  for (const ast::Node* element : list.elements) {
    const auto integer = small_integer(*element);
    const ir::Value member =
        integer ? code.bits(rb::fixnum(*integer)) : code.symbol(element->as<ast::Symbol>().name);
    found = code.bit_or(found, code.equal(word, member));
  }
  return found;
}

}  // namespace

bool is_literal_set(const ast::Node& wrapped, Name test, const Facts& facts) {
  const ast::Node& literal = unwrap(wrapped);
  const bool asks =
      test == "include?" || (literal.is<ast::Range>() && is_one_of(test, {"===", "cover?"}));
  return asks && facts.core_has_own(test) && facts.core_has_own("==") &&
         facts.core_has_own("<=>") &&
         (is_integer_range(literal) || is_list_of_words(literal) || characters_in(literal));
}

void emit_literal_set_test(Code& code, const ast::Node& wrapped, const Operand& value,
                           Join& result) {
  const ast::Node& literal = unwrap(wrapped);
  const auto characters = characters_in(literal);
  const auto* range = literal.try_as<ast::Range>();
  Shortcut path(code, result, Odds::Unknown);
  path.finish(Operand::truth(characters ? test_character(code, path, *characters, value)
                             : range    ? test_range(code, path, *range, value)
                                        : test_words(code, path, literal.as<ast::Array>(), value)));
}

}  // namespace heddle::ruby
