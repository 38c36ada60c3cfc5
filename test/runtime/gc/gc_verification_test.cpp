// The collector's checks on its users.
#include <memory>
#include <string>

#include "gc/sweeper.h"
#include "support/death.h"
#include "support/objects.h"

namespace heddle::test {
namespace {

TEST_CASE("verification catches a store without a barrier", "[gc]") {
  const auto store_young_in_old = [](bool with_barrier) {
    return last_words([&] {
      run({.gc_verify = 1}, [&] {
        Node* old = make_node(0);
        hd_gc_collect(HD_COLLECT_MINOR);
        elsewhere([&] {
          old->left = reinterpret_cast<Node*>(make_array(1));
          if (with_barrier) store(old, old->left, old->left);
        });
        hd_gc_collect(HD_COLLECT_MINOR);
      });
    });
  };
  CHECK(contains(store_young_in_old(false), "no write barrier"));
  CHECK(store_young_in_old(true) == "survived");
}

TEST_CASE("verification poisons freed objects", "[gc]") {
  run({.workers = 1, .gc_verify = 1}, [] {
    const auto dangling = std::make_unique<Node*>();
    elsewhere([&] { *dangling = make_node(1); });
    hd_gc_collect(HD_COLLECT_MINOR);
    gc::sweeper::finish();
    CHECK((*dangling)->value == 0xDBDB'DBDB'DBDB'DBDB);
  });
}

TEST_CASE("a faulty type, or allocation in a foreign call, is a clear fatal error", "[gc]") {
  static hd_type faulty = {.layout = HD_LAYOUT_ARRAY, .name = "matrix"};
  const auto outcome_of = [](const Body& body) { return last_words([&] { run({}, body); }); };
  CHECK(contains(outcome_of([] { hd_alloc(&faulty, 16); }), "matrix has elements of no words"));
  const auto allocate_in_a_foreign_call = [] {
    make_node(0);
    hd_foreign_call([](void*) -> void* { return make_node(0); }, nullptr, 0);
  };
  CHECK(contains(outcome_of(allocate_in_a_foreign_call), "hd_alloc"));
}

}  // namespace
}  // namespace heddle::test
