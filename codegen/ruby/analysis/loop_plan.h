// The calls of built-in iterators that can become plain loops, with their blocks inlined.
#pragma once

#include <optional>

#include "ruby/syntax/ast.h"

namespace heddle::ruby {

struct Facts;

struct LoopPlan {
  // Where the values come from.
  enum class Source {
    Count,         // fixnums from `first` to `last`
    Elements,      // of `receiver`, an Array
    ElementsBack,  // the same, from the end
    Indices,       // of `receiver`, an Array
    Forever,       // Kernel#loop
    Once,          // `receiver` itself, as `tap` and `then` yield it
    Synchronized,  // once, holding `receiver`, a Mutex
  };
  // What becomes of the block's results.
  enum class Sink {
    Discard,
    Map,
    Fill,  // Array.new
    FilterMap,
    Select,
    Reject,
    Sum,
    Count,
    Inject,
    Any,
    All,
    None,
    Find,
    Last,  // the result of the only call
  };

  Source source = Source::Count;
  Sink sink = Sink::Discard;
  const ast::Node* receiver = nullptr;
  const ast::Node* first = nullptr;  // null for 0
  const ast::Node* last = nullptr;
  const ast::Node* step = nullptr;      // null for 1 or -1
  const ast::Node* initial = nullptr;   // of Sum and Inject, or null
  const ast::Node* partner = nullptr;   // an Array that is zipped with `receiver`, or null
  const ast::Node* memo = nullptr;      // what each_with_object also gives the block, or null
  const ast::Node* returned = nullptr;  // the value of a loop that discards, or null for nil
  size_t window = 1;                    // how many neighbouring values the block gets at once
  int64_t first_index = 0;
  bool descends = false;
  bool exclusive = false;
  bool with_index = false;  // the block also gets a count from `first_index`
};

// The loop that `call`, which has a block or passes a symbol as one, is if its operands turn out as
// predicted.
std::optional<LoopPlan> plan_loop(const ast::Call& call, const Facts& facts);

}  // namespace heddle::ruby
