// Starts a compiled program: completes its image, and runs its files.
#include <algorithm>
#include <array>
#include <vector>

#include "corelib/array/write_lock.h"
#include "corelib/entry/entry.h"
#include "corelib/kernel/program.h"
#include "corelib/object/error.h"
#include "corelib/thread/mutex.h"

namespace rb::entry {
namespace {

Image* running_image;

// The first resolution of every selector; it is valid for no class.
constexpr Resolution kUnresolved = {};

constexpr auto kCharacters = [] {
  std::array<Character, kCharacterCount> characters = {};
  for (size_t code = 0; code < kCharacterCount; ++code) {
    characters[code] = {{0, string_literal_state("a")}, static_cast<char>(code)};
  }
  return characters;
}();

template <class T>
void add_root_table(Table<T> table) {
  if (table.count != 0) add_root_range(table.items, table.count * sizeof(T));
}

void link_names(Image& image) {
  for (Value& symbol : image.symbols) {
    symbol = intern({image.names + (symbol.bits >> 32), static_cast<uint32_t>(symbol.bits)});
  }
  const Value* symbols = image.symbols.items;
  for (Selector& selector : image.selectors) {
    selector.name = symbols[selector.name.bits];
    selector.cached = &kUnresolved;
  }
  for (VariableSite& site : image.variable_sites) site.name = symbols[site.name.bits];
  for (Global*& global : image.globals) {
    global = find_global(symbols[reinterpret_cast<uintptr_t>(global)]);
  }
}

void link(Image& image) {
  add_root_table(image.selectors);
  add_root_table(image.guards);
  add_root_table(image.variable_sites);
  add_root_table(image.cells);
  add_root_table(image.strings);
  link_names(image);
  for (uint64_t index = image.guards.count; index-- > 0;) {
    Guard& guard = image.guards.items[index];
    Selector& selector = image.selectors.items[guard.selector];
    guard.next = selector.guards;
    selector.guards = &guard;
  }
  for (String& string : image.strings) {
    string.header = reinterpret_cast<uintptr_t>(cString) | HeapObject::kFrozenBit;
  }
  *image.core = {cObject,    cArray, cHash,          cString,
                 cProc,      cMutex, &threads_exist, kCharacters.data(),
                 traced_type};
  image.core->object_type.first_cursor = 0;
}

void define_data(StringBuffer* text) {
  require_feature("stringio");
  const Value reader = const_get(cObject, "StringIO"_sym);
  define_const(cObject, "DATA", send(reader, "new"_sym, string_from_buffer(text)));
}

Value run_top_level(Value self) {
  link(*running_image);
  if (running_image->data != nullptr) define_data(running_image->data);
  return running_image->top_level(self, {}, nullptr, nullptr);
}

}  // namespace

void rb_main(Image* image, int argc, const char* const* argv) {
  running_image = image;
  // `$0` is the main file in an executable too, so that `__FILE__ == $0` holds.
  std::vector<const char*> arguments(argv, argv + std::max(argc, 1));
  arguments.front() = image->path;
  run_program(run_top_level, static_cast<int>(arguments.size()), arguments.data());
}

void rb_poll_handler(hd_poll_event event) { on_poll(event); }

Value rb_require_file(MethodEntry file, Value* loaded) {
  if (__atomic_exchange_n(&loaded->bits, kTrue.bits, __ATOMIC_ACQ_REL) == kTrue.bits) return kFalse;
  const Outcome outcome = protect([&] { return file(main_object, {}, nullptr, nullptr); });
  if (!outcome.unwound) return kTrue;
  __atomic_store_n(&loaded->bits, kUndef.bits, __ATOMIC_RELEASE);
  unwind(outcome.value);
}

void rb_raise_missing_file(String* path) {
  raise(eLoadError, "cannot load such file -- %s", string_cstr(path));
}

}  // namespace rb::entry
