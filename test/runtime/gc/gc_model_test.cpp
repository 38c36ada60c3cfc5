// Many threads rewire one random object graph, while a model in malloc memory follows every step.
#include <algorithm>
#include <atomic>
#include <mutex>
#include <random>
#include <unordered_set>
#include <vector>

#include "support/objects.h"

namespace heddle::test {
namespace {

using Id = uintptr_t;  // 0 is null.

// An id, then `length` edges, each of which may point anywhere into its target.
struct Vertex {
  char** edges() { return reinterpret_cast<char**>(this + 1); }
  void** slot(size_t edge) { return reinterpret_cast<void**>(edges() + edge); }

  Id id;
  size_t length;
};

constinit hd_type vertex_types[] = {
    {.layout = HD_LAYOUT_ARRAY, .element_map = 1, .header_words = 2, .element_words = 1},
    {.layout = HD_LAYOUT_TAGGED, .tag_mask = 7},
    {.layout = HD_LAYOUT_CALLBACK, .trace = [](hd_tracer* tracer, void* object, size_t /*size*/) {
       auto* vertex = static_cast<Vertex*>(object);
       for (size_t i = 0; i < vertex->length; ++i) hd_trace(tracer, vertex->edges()[i]);
     }}};

constexpr size_t kThreads = 6;
constexpr size_t kSteps = 12'000;
constexpr size_t kRootEdges = 64;

class Graph {
 public:
  Graph() : root_(hd_handle_create(create(0, kRootEdges))) {}

  // A thread holds a few vertices on its stack alone, and trades them with the graph.
  void rewire(uint64_t seed) {
    std::mt19937_64 random(seed);
    Vertex* held[4] = {root(), root(), root(), root()};
    for (size_t step = 0; step < kSteps; ++step) {
      Vertex*& first = held[random() % 4];
      Vertex* second = held[random() % 4];
      const size_t edge = random() % second->length;
      switch (random() % 10) {
        case 0: first = root(); break;
        case 8: copy_edges(second, edge, first); break;
        case 9:
          if (random() % 16 == 0) first = hand_round(std::exchange(first, nullptr), random);
          break;
        case 1:
        case 2: first = create(random() % 3, random_length(random)); break;
        case 3: link(second, edge, nullptr, 0); break;
        case 4:
        case 5: link(second, edge, first, random() % (first->length + 2)); break;
        default:
          if (Vertex* target = follow(second, edge)) first = target;
      }
      if (random() % 64 == 0) hd_yield();
    }
  }

  // Checks every reachable edge, and returns the vertices that can be reached.
  std::unordered_set<Id> traverse() {
    std::unordered_set<Id> reached = {root()->id};
    for (std::vector<Vertex*> pending = {root()}; !pending.empty();) {
      Vertex* vertex = pending.back();
      pending.pop_back();
      for (size_t edge = 0; edge < vertex->length; ++edge) {
        Vertex* target = follow(vertex, edge);
        if (target != nullptr && reached.insert(target->id).second) pending.push_back(target);
      }
    }
    return reached;
  }

  // Whether the vertices that were finalized are exactly the others.
  bool freed_all_but(const std::unordered_set<Id>& reached) const {
    for (Id id = 1; id < next_id_; ++id) {
      if (records_[id].finalized == reached.contains(id)) return false;
    }
    return true;
  }

  size_t mismatches() const { return mismatches_; }

 private:
  struct Record {
    std::mutex mutex;  // Never held across a safepoint.
    std::vector<Id> edges;
    std::atomic<bool> finalized;
  };

  static size_t random_length(std::mt19937_64& random) {
    const size_t longest = random() % 200 == 0 ? 3000 : (random() % 10 == 0 ? 200 : 5);
    return 1 + random() % longest;
  }

  Vertex* root() const { return static_cast<Vertex*>(hd_handle_get(root_)); }

  Vertex* create(size_t type, size_t length) {
    const Id id = next_id_++;
    records_[id].edges.resize(length);
    void* memory = hd_alloc(&vertex_types[type], sizeof(Vertex) + length * sizeof(char*));
    auto* vertex = new (memory) Vertex{id, length};
    const hd_finalizer finalize = [](void* record) {
      static_cast<Record*>(record)->finalized = true;
    };
    hd_finalizer_add(vertex, finalize, &records_[id]);
    return vertex;
  }

  void link(Vertex* from, size_t edge, Vertex* to, size_t word_offset) {
    Record& record = records_[from->id];
    const std::lock_guard guard(record.mutex);
    record.edges[edge] = to != nullptr ? to->id : 0;
    void* const pointer = word(number(to) + word_offset * sizeof(void*));
    if (edge % 2 == 0) return hd_store_inline(from, from->slot(edge), pointer);
    void* expected = *from->slot(edge);
    if (!hd_store_compare_exchange(from, from->slot(edge), &expected, pointer)) ++mismatches_;
  }

  // As many of the first edges of `source` as fit from `edge` on.
  void copy_edges(Vertex* target, size_t edge, Vertex* source) {
    if (source == target) return;
    Record& to = records_[target->id];
    Record& from = records_[source->id];
    const std::scoped_lock guard(to.mutex, from.mutex);
    const size_t count = std::min(source->length, target->length - edge);
    std::copy_n(from.edges.data(), count, to.edges.data() + edge);
    hd_store_range(target, target->slot(edge), source->slot(0), count);
  }

  // Leaves a vertex with some other kind of holder over a safepoint, and takes it back.
  Vertex* hand_round(Vertex* vertex, std::mt19937_64& random) {
    const Id id = vertex->id;
    const auto let_collect = [&] {
      random() % 32 == 0 ? hd_gc_collect(HD_COLLECT_MINOR) : hd_yield();
    };
    void* returned = nullptr;
    switch (random() % 4) {
      case 0: {
        auto* channel = static_cast<hd_channel*>(hd_alloc(&array_type, sizeof(hd_channel)));
        hd_channel_send(channel, vertex, HD_FOREVER);
        let_collect();
        hd_channel_receive(channel, &returned, HD_FOREVER);
        break;
      }
      case 1: {
        hd_fiber* fiber = hd_fiber_create(nullptr, [](void* held) {
          hd_fiber_yield(nullptr, nullptr);
          return held;
        });
        hd_fiber_resume(fiber, vertex, nullptr);
        let_collect();
        hd_fiber_resume(fiber, nullptr, &returned);
        break;
      }
      case 2: {
        hd_thread thread = 0;
        hd_spawn(nullptr, [](void* held) { return held; }, vertex, &thread);
        let_collect();
        hd_join(thread, HD_FOREVER, &returned);
        break;
      }
      default: {
        const hd_weak* ephemeron = hd_weak_create(root(), vertex);
        let_collect();
        returned = hd_weak_value(ephemeron);
      }
    }
    if (is_intact(static_cast<Vertex*>(returned), id)) return static_cast<Vertex*>(returned);
    ++mismatches_;
    return root();
  }

  bool is_intact(const Vertex* vertex, Id id) const {
    if (vertex == nullptr) return id == 0;
    return vertex->id == id && vertex->length == records_[id].edges.size() &&
           !records_[id].finalized;
  }

  Vertex* follow(Vertex* from, size_t edge) {
    Record& record = records_[from->id];
    const std::lock_guard guard(record.mutex);
    auto* target = static_cast<Vertex*>(hd_gc_object_start(from->edges()[edge]));
    if (is_intact(target, record.edges[edge])) return target;
    ++mismatches_;
    return nullptr;
  }

  std::vector<Record> records_{kThreads * kSteps + 2};
  std::atomic<Id> next_id_ = 1;
  std::atomic<size_t> mismatches_ = 0;
  hd_handle* root_;
};

TEST_CASE("nothing reachable is freed or changed, and all else is", "[gc]") {
  const uint64_t workers = GENERATE(1, 2, 5);
  const uint64_t stress = GENERATE(0, 40, 1500);
  const uint64_t seed = 1000 * workers + stress;
  CAPTURE(workers, stress, seed);
  const hd_options options = {
      .workers = workers, .slice_us = 200, .gc_markers = 3, .gc_stress = stress, .gc_verify = 1};
  run(options, [&] {
    std::unique_ptr<Graph> graph;
    elsewhere([&] { graph = std::make_unique<Graph>(); });
    std::vector<hd_thread> threads(kThreads);
    for (size_t i = 0; i < kThreads; ++i) threads[i] = spawn([&, i] { graph->rewire(seed + i); });
    for (const hd_thread thread : threads) join(thread);
    until_all_idle();  // The thread for finalizers may be on a stack that one of them has used.

    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK(hd_finalizers_wait(HD_FOREVER) == HD_OK);
    std::unordered_set<Id> reached;
    elsewhere([&] { reached = graph->traverse(); });
    CHECK(reached.size() > 1);
    CHECK(graph->mismatches() == 0);
    CHECK(graph->freed_all_but(reached));
  });
}

}  // namespace
}  // namespace heddle::test
