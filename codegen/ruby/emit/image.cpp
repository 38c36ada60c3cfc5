// The static records of a program. Fields are written in the order of corelib/entry/image.h.
#include "ruby/emit/image.h"

#include "ruby/analysis/tree.h"
#include "ruby/emit/routine.h"

namespace heddle::ruby {
namespace {

constexpr size_t kWordBytes = sizeof(uint64_t);
constexpr size_t kEntryParameters = 5;  // self, values, count, block, and the Method or Proc

template <class Memo, class Key, class Make>
auto memoize(Memo& memo, Key&& key, const Make& make) {
  const auto found = memo.find(key);
  if (found != memo.end()) return found->second;
  return memo.emplace(std::forward<Key>(key), make()).first->second;
}

size_t direct_parameter_count(const ScopeFacts& scope) {
  const size_t slots = argument_locals(scope.scope->parameters).size();
  return 1 + slots + uses_block(scope) + (scope.hidden.method != nullptr);
}

}  // namespace

bool has_direct_entry(const ScopeFacts& scope) {
  constexpr size_t kMostSlots = 12;
  const ast::Parameters& parameters = scope.scope->parameters;
  return scope.is_method() && scope.is_hot && scope.hidden.return_tag == nullptr &&
         parameters.rest == nullptr && parameters.keyword_rest == nullptr &&
         argument_locals(parameters).size() <= kMostSlots;
}

bool has_unrolled_copy(const ScopeFacts& scope, const Facts& facts) {
  return has_direct_entry(scope) && scope.recurses && scope.is_short() && !facts.keeps_frames_apart;
}

bool uses_block(const ScopeFacts& scope) {
  return scope.hidden.block != nullptr || scope.scope->parameters.block != nullptr;
}

template <class Record>
Image::Table Image::new_table(std::string_view name) {
  return {module_.declare_table(name), sizeof(Record) / kWordBytes, {}};
}

Image::Image(ir::Module& module, const Facts& facts)
    : module_(module),
      facts_(facts),
      symbols_(new_table<rb::Value>("symbols")),
      selectors_(new_table<rb::entry::Selector>("selectors")),
      guards_(new_table<rb::entry::Guard>("guards")),
      variable_sites_(new_table<rb::entry::VariableSite>("variable_sites")),
      cells_(new_table<rb::Value>("cells")),
      globals_(new_table<rb::Global*>("globals")),
      strings_(new_table<rb::String>("strings")),
      core_(module.add_words(std::vector(sizeof(rb::entry::Core) / kWordBytes, word(0)))) {}

size_t Image::append(Table& table, std::initializer_list<ir::Value> fields) const {
  const size_t start = table.words.size();
  table.words.insert(table.words.end(), fields);
  table.words.resize(start + table.record_words, word(0));
  return start / table.record_words;
}

ir::Value Image::record(const Table& table, size_t index) const {
  return module_.offset(table.address, index * table.record_words * kWordBytes);
}

ir::Effort Image::effort_for(const ScopeFacts& scope, bool is_body) const {
  if (!scope.is_optimized()) return ir::Effort::Minimal;
  if (facts_.keeps_frames_apart) return ir::Effort::OptimizeApart;
  return is_body && scope.is_short() && !scope.recurses ? ir::Effort::OptimizeAndInline
                                                        : ir::Effort::Optimize;
}

ir::Function Image::add_function(const ScopeFacts& scope, size_t parameter_count, bool is_body) {
  const ir::Effort effort = effort_for(scope, is_body);
  const std::string name = scope.label + (is_body ? ".body." : ".") + std::to_string(scope.id);
  return module_.add_function(name, parameter_count, effort, ROUTINE(rb_poll_handler).name);
}

ir::Function Image::entry_function(const ScopeFacts& scope) {
  return memoize(entries_, &scope, [&] {
    waiting_.push_back(&scope);
    return add_function(scope, kEntryParameters, false);
  });
}

ir::Function Image::body_function(const ScopeFacts& scope) {
  entry_function(scope);
  return memoize(bodies_, &scope, [&] {
    if (!has_direct_entry(scope)) return add_function(scope, kEntryParameters + 1, true);
    return add_function(scope, direct_parameter_count(scope), true);
  });
}

ir::Function Image::unrolled_function(const ScopeFacts& scope) {
  return memoize(unrolled_bodies_, &scope, [&] {
    return module_.add_function(scope.label + ".unrolled", direct_parameter_count(scope),
                                ir::Effort::AlwaysInline, ROUTINE(rb_poll_handler).name);
  });
}

ir::Function Image::add_part_function(const ScopeFacts& file, bool is_optimized) {
  return module_.add_function(file.label + ".part", 1,
                              is_optimized ? ir::Effort::Optimize : ir::Effort::Minimal,
                              ROUTINE(rb_poll_handler).name);
}

const ScopeFacts* Image::next_scope_to_emit() {
  if (waiting_.empty()) return nullptr;
  const ScopeFacts* next = waiting_.front();
  waiting_.pop_front();
  return next;
}

size_t Image::symbol_index(Name name) {
  return memoize(symbol_indices_, name, [&] {
    const size_t offset = names_.size();
    names_ += name;
    return append(symbols_, {word(offset << 32 | name.size())});
  });
}

ir::Value Image::symbol(Name name) { return record(symbols_, symbol_index(name)); }

size_t Image::selector_index(const SelectorKey& key) {
  const size_t symbol = symbol_index(key.name);
  return memoize(selector_indices_, std::tuple(symbol, key.kind, key.group), [&] {
    return append(selectors_, {word(symbol), word(static_cast<int64_t>(key.kind))});
  });
}

ir::Value Image::selector(const SelectorKey& key) {
  return record(selectors_, selector_index(key));
}

ir::Value Image::guard(const SelectorKey& key, const Expectation& expectation) {
  const size_t selector = selector_index(key);
  const size_t index = memoize(guard_indices_, std::pair(selector, expectation), [&] {
    return append(guards_, {word(rb::entry::kVacant), word(0), word(0), word(selector),
                            word(static_cast<int64_t>(expectation.kind)),
                            expectation.method != nullptr ? entry(*expectation.method) : word(0),
                            word(expectation.slot)});
  });
  return record(guards_, index);
}

ir::Value Image::variable_site(const ScopeFacts& scope, Name name) {
  return memoize(named_sites_, OwnedName(scope.home, name), [&] {
    return record(variable_sites_, append(variable_sites_, {word(symbol_index(name))}));
  });
}

ir::Value Image::global(Name name) {
  return record(globals_, memoize(global_indices_, name,
                                  [&] { return append(globals_, {word(symbol_index(name))}); }));
}

ir::Value Image::new_cell() { return record(cells_, append(cells_, {word(rb::kUndef.bits)})); }

ir::Value Image::cell(const void* owner, Name name) {
  return memoize(named_cells_, OwnedName(owner, name), [&] { return new_cell(); });
}

ir::Value Image::string_buffer(std::string_view bytes, rb::Encoding encoding) {
  return memoize(buffers_, EncodedText(bytes, encoding), [&] {
    const rb::StringBuffer header = {0, rb::string_literal_state(bytes, encoding)};
    return module_.add_bytes(
        std::string(reinterpret_cast<const char*>(&header), sizeof(header)).append(bytes));
  });
}

ir::Value Image::frozen_string(std::string_view bytes, rb::Encoding encoding) {
  return memoize(frozen_strings_, EncodedText(bytes, encoding), [&] {
    return record(strings_, append(strings_, {word(0), string_buffer(bytes, encoding)}));
  });
}

ir::Value Image::text(std::string_view bytes) {
  return memoize(texts_, bytes, [&] { return module_.add_bytes(bytes); });
}

ir::Value Image::signature(const ScopeFacts& scope) {
  return memoize(signatures_, &scope, [&] {
    using Kind = rb::ParameterKind;
    const ast::Parameters& parameters = scope.scope->parameters;
    std::vector<ir::Value> list;
    const auto add = [&](const ast::Local* local, Kind kind) {
      if (local == nullptr && kind != Kind::kNoKeywords) return;
      const bool is_named = local != nullptr && !local->name.starts_with('%');
      list.insert(list.end(),
                  {is_named ? text(local->name) : word(0), word(static_cast<int64_t>(kind))});
    };
    for (const ast::Local* local : parameters.required) add(local, Kind::kRequired);
    for (const auto& optional : parameters.optional) add(optional.local, Kind::kOptional);
    add(parameters.rest, Kind::kRest);
    for (const ast::Local* local : parameters.post) add(local, Kind::kRequired);
    for (const auto& keyword : parameters.keywords) {
      if (keyword.default_value == nullptr) add(keyword.local, Kind::kRequiredKeyword);
    }
    for (const auto& keyword : parameters.keywords) {
      if (keyword.default_value != nullptr) add(keyword.local, Kind::kOptionalKeyword);
    }
    add(parameters.keyword_rest, Kind::kKeywordRest);
    if (parameters.rejects_keywords) add(nullptr, Kind::kNoKeywords);
    add(parameters.block, Kind::kBlock);
    const ir::Value fields[] = {list.empty() ? word(0) : module_.add_words(list),
                                text(scope.file->program->source.path()),
                                word(list.size() / 2 | uint64_t{scope.scope->position.line} << 32)};
    return module_.add_words(fields);
  });
}

ir::Value Image::shape(const ScopeFacts& scope) {
  const ast::Parameters& parameters = scope.scope->parameters;
  std::vector<ir::Value> fields = {
      word(parameters.required.size()),         word(parameters.optional.size()),
      word(parameters.rest != nullptr),         word(parameters.post.size()),
      word(parameters.keyword_rest != nullptr), word(parameters.rejects_keywords),
      word(spreads_lone_array(parameters)),     word(parameters.keywords.size())};
  for (const auto& keyword : parameters.keywords) {
    fields.insert(fields.end(), {symbol(keyword.local->name), word(!keyword.default_value)});
  }
  return memoize(shapes_, fields, [&] { return module_.add_words(fields); });
}

void Image::finish(ir::Value top_level) {
  const Program& main_file = *facts_.files.front().program;
  const auto& data = main_file.data;
  const ir::Value data_buffer = data ? string_buffer(*data, rb::Encoding::kUtf8) : word(0);
  std::vector<ir::Value> fields = {module_.add_bytes(names_)};
  for (const Table* table :
       {&symbols_, &selectors_, &guards_, &variable_sites_, &cells_, &globals_, &strings_}) {
    module_.define_table(table->address, table->words);
    fields.push_back(table->address);
    fields.push_back(word(table->words.size() / table->record_words));
  }
  fields.insert(fields.end(), {core_, top_level, text(main_file.source.path()), data_buffer});
  module_.add_main(ROUTINE(rb_main), module_.add_words(fields));
}

}  // namespace heddle::ruby
