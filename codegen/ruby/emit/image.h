// Builds the static side of a program: the records of corelib/entry/image.h, and the declarations
// of its functions. Whatever is asked for twice is made once.
#pragma once

#include <map>
#include <tuple>

#include "corelib/entry/image.h"
#include "ruby/analysis/facts.h"
#include "ruby/ir/module.h"

namespace heddle::ruby {

using rb::entry::CallKind;
using rb::entry::GuardKind;

// Whether a method has a second entry, which takes its bound arguments in registers: self, the
// slots of its Shape, then its block and its Method if it uses them.
bool has_direct_entry(const ScopeFacts& scope);
// Whether the direct entry has a twin, which its calls of itself inline. That halves the number of
// calls that a short recursion makes.
bool has_unrolled_copy(const ScopeFacts& scope, const Facts& facts);
bool uses_block(const ScopeFacts& scope);

// What a guard vouches for; see rb::entry::Guard.
struct Expectation {
  GuardKind kind;
  const ScopeFacts* method = nullptr;
  size_t slot = 0;
  size_t copy = 0;  // tells apart the guards for several classes that share a method

  auto operator<=>(const Expectation&) const = default;
};

// Calls with equal keys share an rb::entry::Selector, with its cache and guards.
struct SelectorKey {
  Name name;
  CallKind kind;
  Name group;
};

class Image {
 public:
  Image(ir::Module& module, const Facts& facts);

  ir::Module& module() const { return module_; }
  const Facts& facts() const { return facts_; }

  // Counts a node that is being emitted, and returns the count for the whole program.
  size_t count_operation() { return ++operations_; }

  // ---- Functions. Asking for a scope's entry puts the scope in line to be emitted.
  ir::Function entry_function(const ScopeFacts& scope);
  ir::Value entry(const ScopeFacts& scope) { return ir::Module::address(entry_function(scope)); }
  // The direct entry, or the rb::entry::ReturnableBody, that the entry calls.
  ir::Function body_function(const ScopeFacts& scope);
  ir::Function unrolled_function(const ScopeFacts& scope);
  ir::Function add_part_function(const ScopeFacts& file, bool is_optimized);
  const ScopeFacts* next_scope_to_emit();

  // ---- Each of these gives the address of a record.
  ir::Value symbol(Name name);
  ir::Value selector(const SelectorKey& key);
  ir::Value guard(const SelectorKey& key, const Expectation& expectation);
  ir::Value variable_site(const ScopeFacts& scope, Name name);
  ir::Value global(Name name);
  ir::Value new_cell();
  // The cell for `name` that belongs to `owner`, which may be anything.
  ir::Value cell(const void* owner, Name name);
  ir::Value string_buffer(std::string_view bytes, rb::Encoding encoding);
  ir::Value frozen_string(std::string_view bytes, rb::Encoding encoding = rb::Encoding::kUtf8);
  ir::Value signature(const ScopeFacts& scope);
  ir::Value shape(const ScopeFacts& scope);
  ir::Value core(size_t offset) const { return module_.offset(core_, offset); }

  // Defines the tables and `main`.
  void finish(ir::Value top_level);

 private:
  // An array of records whose length is known only at the end.
  struct Table {
    ir::Value address;
    size_t record_words;
    std::vector<ir::Value> words;
  };
  template <class Record>
  Table new_table(std::string_view name);
  // Appends a record that starts with `fields` and is zero after them, and returns its index.
  size_t append(Table& table, std::initializer_list<ir::Value> fields) const;
  ir::Value record(const Table& table, size_t index) const;

  size_t symbol_index(Name name);
  size_t selector_index(const SelectorKey& key);
  ir::Value text(std::string_view bytes);
  ir::Effort effort_for(const ScopeFacts& scope, bool is_body) const;
  ir::Function add_function(const ScopeFacts& scope, size_t parameter_count, bool is_body);
  ir::Value word(int64_t number) const { return module_.word(number); }

  template <class Key, class Item>
  using Memo = std::map<Key, Item, std::less<>>;
  using EncodedText = std::pair<std::string, rb::Encoding>;
  using OwnedName = std::pair<const void*, std::string>;

  ir::Module& module_;
  const Facts& facts_;
  std::string names_;
  Table symbols_, selectors_, guards_, variable_sites_, cells_, globals_, strings_;
  ir::Value core_;
  std::deque<const ScopeFacts*> waiting_;
  size_t operations_ = 0;

  Memo<const ScopeFacts*, ir::Function> entries_, bodies_, unrolled_bodies_;
  Memo<const ScopeFacts*, ir::Value> signatures_;
  Memo<std::string, size_t> symbol_indices_, global_indices_;
  Memo<std::tuple<size_t, CallKind, Name>, size_t> selector_indices_;
  Memo<std::pair<size_t, Expectation>, size_t> guard_indices_;
  Memo<OwnedName, ir::Value> named_cells_, named_sites_;
  Memo<EncodedText, ir::Value> buffers_, frozen_strings_;
  Memo<std::string, ir::Value> texts_;
  Memo<std::vector<ir::Value>, ir::Value> shapes_;
};

}  // namespace heddle::ruby
