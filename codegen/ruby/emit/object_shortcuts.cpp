// Inline paths for Array, Hash, String and Proc, and for what all objects have.
// corelib/array/array.h and corelib/string/string.h say why they are safe in a race.
#include "corelib/array/array.h"
#include "corelib/hash/table.h"
#include "ruby/analysis/tree.h"
#include "ruby/emit/call_site.h"

namespace heddle::ruby {
namespace {

using rb::entry::Core;
using Known = Operand::Known;

constexpr size_t kArrayClass = offsetof(Core, array_class);
constexpr size_t kHashClass = offsetof(Core, hash_class);
constexpr size_t kStringClass = offsetof(Core, string_class);

class ObjectShortcuts {
 public:
  ObjectShortcuts(Code& code, const CallSite& site, Join& result)
      : code_(code), facts_(code.facts()), site_(site), result_(result) {}

  bool emit() {
    if (!facts_.core_has_own(site_.name)) return false;
    if (emit_identity() || emit_class_test()) return true;
    const Type type = site_.receiver.type;
    Type uncovered = type.without(Type::kObject).without(Type::kInteger).without(Type::kFloat);
    bool has_path = false;
    const auto attempt = [&](Type::Kind kind, bool (ObjectShortcuts::*emit_path)()) {
      odds_ = uncovered.is_only(kind) && !type.has(Type::kObject) ? Odds::Likely : Odds::Unknown;
      if (!type.may_be(kind) || !(this->*emit_path)()) return;
      uncovered = uncovered.without(kind);
      has_path = true;
    };
    attempt(Type::kArray, &ObjectShortcuts::emit_array);
    attempt(Type::kHash, &ObjectShortcuts::emit_hash);
    attempt(Type::kString, &ObjectShortcuts::emit_string);
    odds_ = Odds::Unknown;
    if (site_.name == "call") emit_call();
    return has_path && uncovered.is_unknown() && !type.is_unknown();
  }

 private:
  bool is(std::initializer_list<Name> names, size_t arity) const {
    return site_.arity() == arity && is_one_of(site_.name, names);
  }
  const Operand& receiver() const { return site_.receiver.value; }
  const Operand& argument(size_t index) const { return site_.argument(index).value; }
  bool takes_index() const { return site_.argument(0).type.may_be(Type::kInteger); }

  Operand equality(ir::Value are_equal) {
    return Operand::truth(site_.name == "!=" ? code_.bit_not(are_equal) : are_equal);
  }

  // Counts a negative index from the end, and requires the result to be in range.
  ir::Value require_index(Shortcut& path, const Operand& index, ir::Value size) {
    path.choose_if(code_.is_fixnum(index));
    ir::Value position = code_.integer_of(index);
    if (index.constant_integer().value_or(0) < 0) position = code_.add(position, size);
    path.require(code_.compare(Relation::Below, position, size));
    return position;
  }

  // ---- Any object

  bool emit_identity() {
    if (is({"nil?"}, 0) && facts_.all_inherit("nil?")) {
      result_.add(Operand::truth(code_.is_exactly(receiver(), rb::kNil)));
      return true;
    }
    if (!is({"==", "!=", "equal?"}, 1) || !facts_.core_has_own("==")) return false;
    const ir::Value left = code_.word_unless_float(receiver());
    const ir::Value right = code_.word_unless_float(argument(0));
    const bool only_itself =
        site_.name == "equal?" || (facts_.is_never_defined("==") && facts_.is_never_defined("<=>"));
    if (argument(0).known == Known::Immediate && only_itself &&
        facts_.is_never_defined(site_.name)) {
      result_.add(equality(code_.equal(left, right)));
      return true;
    }
    const Type type = site_.receiver.type;
    if (type.without(Type::kSymbol).is_unknown() || argument(0).known == Known::Immediate ||
        type.has(Type::kSymbol)) {
      // Symbols, true, false and nil are equal only to themselves.
      Shortcut path(code_, result_, odds_);
      path.choose_if(code_.bit_or(code_.has_bits(left, 7, 4), code_.equal(left, code_.word(0))));
      path.finish(equality(code_.equal(left, right)));
    }
    return false;
  }

  bool emit_class_test() {
    const bool is_case = is({"==="}, 1);
    if (!is_case && !is({"is_a?", "kind_of?"}, 1)) return false;
    const Argument& klass = is_case ? site_.receiver : site_.argument(0);
    const Operand& tested = is_case ? argument(0) : receiver();
    if (klass.node == nullptr || !facts_.all_inherit(site_.name)) return false;
    const auto is_builtin = [&](Name name) { return facts_.names_builtin(*klass.node, name); };
    const std::initializer_list<Name> builtins = {"Integer", "Float", "Numeric", "String",
                                                  "Symbol",  "Array", "Hash",    "Proc"};
    if (!facts_.class_named_by(*klass.node) &&
        std::none_of(builtins.begin(), builtins.end(), is_builtin)) {
      return false;
    }
    const ir::Value word = code_.word_unless_float(tested);
    result_.add(
        Operand::truth(code_.is_set(code_.call(ROUTINE(rb_is_a), {word, klass.value.word}))));
    return true;
  }

  void emit_call() {
    Shortcut path(code_, result_, odds_);
    const ir::Value proc = path.require_instance(receiver(), offsetof(Core, proc_class));
    path.finish(emit_proc_call(code_, proc, site_.arguments));
  }

  // ---- Array

  bool emit_array() {
    if (is({"dig"}, 2)) return emit_array_dig();
    const bool reads = (is({"[]", "at", "fetch"}, 1) && takes_index()) || is({"first", "last"}, 0);
    if (reads || is({"size", "length", "empty?"}, 0)) {
      Shortcut path(code_, result_, odds_);
      const ArrayView array(code_, path.require_instance(receiver(), kArrayClass));
      if (!reads) {
        path.finish(size_or_emptiness(array.size));
        return true;
      }
      const Operand index = site_.arity() == 1
                                ? argument(0)
                                : code_.literal(rb::fixnum(site_.name == "last" ? -1 : 0));
      path.finish(Operand::tagged(array.load(code_, require_index(path, index, array.size))));
      return true;
    }
    const bool stores = is({"[]="}, 2) && takes_index();
    if (!stores && !is({"<<", "push"}, 1) && !is({"pop", "shift"}, 0)) return false;
    Shortcut path(code_, result_, odds_);
    const ir::Value array = path.require_unfrozen_instance(receiver(), kArrayClass);
    if (stores) {
      emit_array_store(path, array);
    } else if (site_.arity() == 1) {
      emit_push(code_, array, argument(0), Sharing::Possible);
      path.finish(Operand::heap(array));
    } else {
      const bool pops = site_.name == "pop";
      path.finish(Operand::tagged(
          code_.call(pops ? ROUTINE(rb_array_pop) : ROUTINE(rb_array_shift), {array})));
    }
    return true;
  }

  bool emit_array_dig() {
    Shortcut path(code_, result_, odds_);
    Operand value = receiver();
    for (const Argument& index : site_.arguments.positional) {
      const ArrayView array(code_, path.require_instance(value, kArrayClass));
      value = Operand::tagged(array.load(code_, require_index(path, index.value, array.size)));
    }
    path.finish(value);
    return true;
  }

  Operand size_or_emptiness(ir::Value size) {
    return site_.name == "empty?" ? Operand::truth(code_.equal(size, code_.word(0)))
                                  : code_.from_integer(size);
  }

  void emit_array_store(Shortcut& path, ir::Value array) {
    const Operand value = code_.as_tagged(argument(1));
    const ArrayView view(code_, array);
    const ir::Value position = require_index(path, argument(0), view.size);
    constexpr size_t kFlag =
        offsetof(rb::Array, embedded) + offsetof(rb::ArrayBuffer, resized_in_parallel);
    path.require(code_.equal(code_.load_byte(array, kFlag, Access::Shared), code_.word(0)));
    code_.store_in_heap(value, view.buffer, view.address_of(code_, position), 0, Access::Element);
    path.finish(argument(1));
  }

  // ---- Hash

  bool emit_hash() {
    const bool asks = is({"key?", "has_key?", "include?"}, 1);
    const bool fetches = is({"fetch"}, 1) || is({"fetch"}, 2);
    if (!asks && !fetches && !is({"[]"}, 1) && !is({"[]="}, 2)) return false;
    if (!facts_.core_has_own("default")) return false;
    if (!asks) emit_expected_entry();
    Shortcut path(code_, result_, odds_);
    const ir::Value hash = path.require_instance(receiver(), kHashClass);
    const ir::Value key = code_.tagged(argument(0));
    if (asks) {
      const ir::Value found = code_.call(ROUTINE(rb_hash_lookup), {hash, key});
      path.finish(Operand::truth(code_.bit_not(code_.is_undef(found))));
    } else if (fetches) {
      const ir::Value found = code_.call(ROUTINE(rb_hash_lookup), {hash, key});
      if (site_.arity() == 1) {
        path.require(code_.bit_not(code_.is_undef(found)));
      } else {
        code_.when(code_.is_undef(found), Odds::Unknown, [&] { result_.add(argument(1)); });
      }
      path.finish(Operand::tagged(found));
    } else if (site_.arity() == 1) {
      path.finish(Operand::tagged(code_.call(ROUTINE(rb_hash_get), {hash, key})));
    } else {
      code_.call(ROUTINE(rb_hash_set), {hash, key, code_.tagged(argument(1))});
      path.finish(argument(1));
    }
    return true;
  }

  // A Hash that serves as a record has each key where a literal of the program has it. With no
  // other thread, an entry that has the key is live, and may be written without the lock.
  void emit_expected_entry() {
    const ast::Node* written = site_.argument(0).node;
    const auto* key = written != nullptr ? written->try_as<ast::Symbol>() : nullptr;
    if (key == nullptr || facts_.may_start_threads) return;
    const auto position = facts_.key_positions.find(key->name);
    if (position == facts_.key_positions.end()) return;
    const bool stores = site_.name == "[]=";
    Shortcut path(code_, result_, odds_);
    const Operand stored = stores ? code_.as_tagged(argument(1)) : code_.nil();
    const ir::Value hash = stores ? path.require_unfrozen_instance(receiver(), kHashClass)
                                  : path.require_instance(receiver(), kHashClass);
    const ir::Value table = code_.load(hash, offsetof(rb::Hash, table), Access::Extent);
    path.require(code_.is_set(table));
    path.require(code_.compare(Relation::Below, code_.word(position->second),
                               code_.load_half(table, offsetof(rb::HashTable, used))));
    const size_t entry = sizeof(rb::HashTable) + position->second * sizeof(rb::HashEntry);
    path.require(code_.equal(
        code_.load(table, entry + offsetof(rb::HashEntry, key), Access::Extent), argument(0).word));
    const size_t value = entry + offsetof(rb::HashEntry, value);
    if (stores) code_.store_in_heap(stored, table, table, value, Access::Element);
    path.finish(stores ? argument(1) : Operand::tagged(code_.load(table, value, Access::Element)));
  }

  // ---- String

  bool emit_string() {
    if (is({"==", "!=", "==="}, 1)) return facts_.core_has_own("==") && emit_string_equality();
    if (is({"<<"}, 1)) return emit_string_append();
    if (is({"<", "<=", ">", ">="}, 1)) return emit_character_order();
    const bool indexes = is({"[]", "getbyte"}, 1) && takes_index();
    if (!indexes && !is({"size", "length", "bytesize", "empty?", "ord"}, 0)) return false;
    Shortcut path(code_, result_, odds_);
    const StringView string(code_, path.require_instance(receiver(), kStringClass));
    if (!is_one_of(site_.name, {"getbyte", "bytesize", "empty?"}))
      path.require(string.is_ascii(code_));
    if (!indexes && site_.name != "ord") {
      path.finish(size_or_emptiness(string.length));
      return true;
    }
    const Operand index = indexes ? argument(0) : code_.literal(rb::fixnum(0));
    const ir::Value byte = string.byte(code_, require_index(path, index, string.length));
    if (site_.name != "[]") {
      path.finish(code_.from_integer(byte));
      return true;
    }
    constexpr rb::StringState kUtf8Ascii =
        rb::StringState::of(0, rb::Encoding::kUtf8, rb::Content::kAscii);
    path.require(
        code_.has_bits(string.state, UINT8_MAX & ~rb::StringState::kBorrowed, kUtf8Ascii.bits));
    // A racing writer may have stored a byte that the state does not describe yet.
    const ir::Value character = code_.bit_and(byte, code_.word(rb::entry::kCharacterCount - 1));
    path.finish(code_.new_string(code_.element(code_.core(offsetof(Core, characters)), character,
                                               sizeof(rb::entry::Character))));
    return true;
  }

  bool emit_string_equality() {
    const Argument* other = &site_.argument(0);
    const Argument* subject = &site_.receiver;
    if (!other->type.may_be(Type::kString) || other->value.known == Known::Immediate) return false;
    if (subject->node != nullptr && subject->node->is<ast::String>()) std::swap(subject, other);
    const auto* literal = other->node != nullptr ? other->node->try_as<ast::String>() : nullptr;
    if (literal == nullptr && site_.name == "===") return false;
    Shortcut path(code_, result_, odds_);
    const ir::Value string = path.require_instance(subject->value, kStringClass);
    const ir::Value second =
        literal != nullptr ? other->value.word : path.require_instance(other->value, kStringClass);
    if (literal != nullptr) {
      const StringView view(code_, string);
      const std::string_view bytes = literal->bytes;
      Shortcut differs(code_, result_, Odds::Unknown);
      differs.choose_if(code_.differ(view.length, code_.word(bytes.size())));
      differs.finish(equality(code_.truth(false)));
      if (bytes.size() == 1 && static_cast<uint8_t>(bytes[0]) < rb::entry::kCharacterCount) {
        path.finish(equality(code_.equal(view.only_byte(code_), code_.word(bytes[0]))));
        return true;
      }
    }
    path.finish(equality(code_.is_set(code_.call(ROUTINE(rb_string_equal), {string, second}))));
    return true;
  }

  // The comparison of a character with a literal one, as a scanner makes it.
  bool emit_character_order() {
    const ast::Node* written = site_.argument(0).node;
    const auto* literal = written != nullptr ? written->try_as<ast::String>() : nullptr;
    if (literal == nullptr || literal->bytes.size() != 1 || !facts_.core_has_own("<=>") ||
        static_cast<uint8_t>(literal->bytes[0]) >= rb::entry::kCharacterCount) {
      return false;
    }
    Shortcut path(code_, result_, odds_);
    const StringView string(code_, path.require_instance(receiver(), kStringClass));
    path.require(code_.equal(string.length, code_.word(1)));
    path.finish(Operand::truth(code_.compare(*relation_named(site_.name), string.only_byte(code_),
                                             code_.word(literal->bytes[0]))));
    return true;
  }

  bool emit_string_append() {
    if (!site_.argument(0).type.may_be(Type::kString)) return false;
    Shortcut path(code_, result_, odds_);
    const ir::Value string = path.require_unfrozen_instance(receiver(), kStringClass);
    code_.call(ROUTINE(rb_string_append),
               {string, path.require_instance(argument(0), kStringClass)});
    path.finish(Operand::heap(string));
    return true;
  }

  Code& code_;
  const Facts& facts_;
  const CallSite& site_;
  Join& result_;
  Odds odds_ = Odds::Unknown;  // of the shortcut that is being emitted
};

}  // namespace

StringView::StringView(Code& code, ir::Value string)
    : buffer(code.load(string, offsetof(rb::String, buffer), Access::Shared)),
      state(code.load(buffer, offsetof(rb::StringBuffer, state_bits), Access::Shared)),
      length(code.shift_right_unsigned(state, rb::StringState::kLengthShift)) {}

ir::Value StringView::is_ascii(Code& code) const {
  return code.has_bits(state, 3, static_cast<int64_t>(rb::Content::kAscii));
}

ir::Value StringView::byte(Code& code, ir::Value index) const {
  const ir::Value bytes =
      code.unless_rare(code.has_bits(state, rb::StringState::kBorrowed, 0),
                       code.add(buffer, code.word(sizeof(rb::StringBuffer))),
                       [&] { return code.load(buffer, sizeof(rb::StringBuffer)); });
  return code.load_byte(code.element(bytes, index, 1), 0);
}

ir::Value StringView::only_byte(Code& code) const {
  return code.load_byte(buffer, sizeof(rb::StringBuffer));
}

ArrayView::ArrayView(Code& code, ir::Value array)
    : buffer(code.load(array, offsetof(rb::Array, buffer), Access::Extent)),
      extent(code.load(buffer, offsetof(rb::ArrayBuffer, extent), Access::Extent)),
      size(code.bit_and(extent, code.word(UINT32_MAX))) {}

ir::Value ArrayView::slot_of(Code& code, ir::Value index) const {
  return code.add(code.shift_right_unsigned(extent, 32), index);
}

ir::Value ArrayView::address_of(Code& code, ir::Value index) const {
  const ir::Value slots = code.element(buffer, code.word(1), sizeof(rb::ArrayBuffer));
  return code.element(slots, slot_of(code, index), sizeof(rb::Value));
}

ir::Value ArrayView::load(Code& code, ir::Value index) const {
  return code.load(address_of(code, index), 0, Access::Element);
}

Operand require_elements(Code& code, Shortcut& path, const Operand& value, size_t count) {
  const ArrayView array(code, path.require_instance(value, kArrayClass));
  path.require(code.compare(Relation::GreaterOrEqual, array.size, code.word(count)));
  return Operand::tagged(code.address_to_word(array.address_of(code, code.word(0))));
}

void emit_push(Code& code, ir::Value array, const Operand& value, Sharing sharing) {
  const Operand pushed = code.as_tagged(value);
  Join done(code, Use::Effect);
  Shortcut fits(code, done);
  if (sharing == Sharing::Possible && code.facts().may_start_threads) {
    const ir::Value flag = code.core(offsetof(Core, threads_exist));
    fits.choose_if(code.equal(code.load_byte(flag, 0, Access::Shared), code.word(0)));
  }
  const ArrayView view(code, array);
  fits.require(code.compare(Relation::Below, view.slot_of(code, view.size),
                            code.load_half(view.buffer, offsetof(rb::ArrayBuffer, capacity))));
  // The element must be in place before the extent that includes it.
  code.store_in_heap(pushed, view.buffer, view.address_of(code, view.size), 0, Access::Ordered);
  code.store(code.add(view.extent, code.word(1)), view.buffer, offsetof(rb::ArrayBuffer, extent),
             Access::Ordered);
  fits.finish(code.nil());
  code.call(ROUTINE(rb_array_push), {array, pushed.word});
  done.add(code.nil());
  done.finish();
}

bool emit_object_shortcuts(Code& code, const CallSite& site, Join& result) {
  return ObjectShortcuts(code, site, result).emit();
}

}  // namespace heddle::ruby
