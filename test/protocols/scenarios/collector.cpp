// The collector's threads: marking ends only when all is marked, and no block is swept and used at
// once. The thresholds for calling in helpers are shrunk to nothing.
#include "gc/address_map.h"
#include "gc/sweeper.h"
#include "heddle/gc.h"
#include "heddle/safepoint.h"
#include "scenarios/threads.h"

namespace heddle::checker {
namespace {

struct Node {
  Node* left;
  Node* right;
};

constinit hd_type node_type = {
    .layout = HD_LAYOUT_POINTER_MAP, .pointer_map = 0b11, .flags = HD_TYPE_NO_END_POINTERS};
constinit hd_type bytes_type = {.layout = HD_LAYOUT_NO_POINTERS, .flags = HD_TYPE_NO_END_POINTERS};

Node* make_tree(unsigned depth) {
  if (depth == 0) return nullptr;
  const Node children{make_tree(depth - 1), make_tree(depth - 1)};
  return new (hd_alloc(&node_type, sizeof(Node))) Node(children);
}

// A plain read of each state, which is a data race if a marker is still at work.
void require_marked(const Node* tree) {
  if (tree == nullptr) return;
  const gc::State state = gc::state_at(gc::address_of(tree));
  require((state & gc::kOld) != 0, "a reachable object was not marked");
  require_marked(tree->left);
  require_marked(tree->right);
}

// Runs on a stack that is not scanned afterwards.
template <typename Body>
void elsewhere(Body body) {
  join(spawn(body));
}

// How many words of a stack look like addresses says nothing about the protocols.
void begin_collecting() {
  treat_as_constant(gc::address_map::regions, gc::address_map::kRegionCount);
  begin();
}

Node* root = nullptr;

void plant_tree() {
  hd_root_add_range(&root, sizeof(void*));
  elsewhere([] { root = make_tree(3); });
}

const Scenario helpers("mark.helper_threads", 2, 1, [] {
  run({.workers = 1, .gc_markers = 3, .gc_sweepers = HD_NO_SWEEPERS}, [] {
    plant_tree();
    begin_collecting();
    hd_gc_collect(HD_COLLECT_MINOR);
    require_marked(root);
    hd_gc_collect(HD_COLLECT_MINOR);  // No helper may still be in the last round.
    end();
  });
});

const Scenario borrowed("mark.stopped_worker", 2, 1, [] {
  run({.workers = 2, .gc_markers = 2, .gc_sweepers = HD_NO_SWEEPERS}, [] {
    plant_tree();
    auto poll = [] {
      for (;; platform::cpu_relax()) hd_poll(nullptr);
    };
    const Rival stopped(poll);
    begin_collecting();
    hd_gc_collect(HD_COLLECT_MINOR);
    require_marked(root);
    end();
  });
});

// A major collection has left a backlog to the background sweeper: one block with a survivor, and
// one with none. The program allocates from both, and collects again.
const Scenario backlog("sweep.backlog", 2, 1, [] {
  run({.workers = 1, .gc_markers = 1, .gc_sweepers = 1}, [] {
    constexpr size_t kSize = 32;
    hd_root_add_range(&root, sizeof(void*));
    elsewhere([] {
      root = make_tree(2)->left;
      hd_alloc(&bytes_type, kSize);
    });
    hd_gc_collect(HD_COLLECT_MAJOR);
    begin_collecting();
    auto* bytes = static_cast<char*>(hd_alloc(&bytes_type, kSize));
    require(bytes[0]++ == 0, "new memory is not zeroed");
    Node* young = make_tree(1);
    require(young != root, "a live object was allocated again");
    hd_store(root, reinterpret_cast<void**>(&root->left), young);
    hd_gc_collect(HD_COLLECT_MINOR);
    gc::sweeper::finish();
    require_marked(root);
    require(bytes[0] == 1, "a live object was changed");
    end();
  });
});

// The next collection comes at once, and must wait for the batch that the sweeper has taken.
const Scenario overtaken("sweep.next_collection", 2, 1, [] {
  run({.workers = 1, .gc_markers = 1, .gc_sweepers = 1}, [] {
    plant_tree();
    hd_gc_collect(HD_COLLECT_MAJOR);
    begin_collecting();
    hd_gc_collect(HD_COLLECT_MAJOR);
    gc::sweeper::finish();
    require_marked(root);
    end();
  });
});

}  // namespace
}  // namespace heddle::checker
