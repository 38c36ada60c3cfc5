#include "fiber/fiber.h"

#include "gc/collector.h"
#include "heddle/gc.h"
#include "platform/sized_struct.h"
#include "sched/carrier.h"
#include "sched/dispatch.h"
#include "sched/headroom.h"

namespace heddle::fiber {
namespace {

using sched::Thread;
using Backing = hd_fiber::Backing;
using State = hd_fiber::State;

// What an abandoned stack is taken to cost, so that stacks count towards a collection.
constexpr int64_t kStackWeight = 16 << 10;

void trace(hd_tracer* tracer, void* object, size_t /*size*/) {
  const auto& fiber = *static_cast<const hd_fiber*>(object);
  hd_trace_range(tracer, &fiber.local, sizeof fiber.local);
  hd_trace(tracer, fiber.successor);
  hd_trace(tracer, fiber.root);
  if (fiber.state != State::kSuspended || fiber.backing == nullptr || !fiber.backing->stack) return;
  const auto* start = static_cast<const char*>(fiber.backing->context.stack_pointer());
  hd_trace_range(tracer, start, fiber.backing->stack.high - start);
}

constinit hd_type fiber_type = {.layout = HD_LAYOUT_CALLBACK,
                                .name = "fiber",
                                .trace = trace,
                                .flags = HD_TYPE_NO_END_POINTERS};

void free_stack(Backing& backing) {
  if (!backing.stack) return;
  backing.context.discard(backing.stack);
  // Shutdown has no running thread, and unmaps all stacks at once.
  if (const Thread* self = sched::running_thread()) {
    self->running_worker().stacks.give_back(std::exchange(backing.stack, {}));
    hd_gc_add_external(-backing.weight);
  }
}

void reclaim(void* backing) {
  free_stack(*static_cast<Backing*>(backing));
  platform::destroy(static_cast<Backing*>(backing));
}

hd_fiber* allocate(const Thread& self) {
  auto* fiber = static_cast<hd_fiber*>(hd_alloc_inline(&fiber_type, sizeof(hd_fiber)));
  auto* backing = fiber != nullptr ? platform::create<Backing>() : nullptr;
  if (backing == nullptr || !gc::on_reclaim(fiber, reclaim, backing)) {
    platform::destroy(backing);
    return nullptr;
  }
  fiber->backing = backing;
  fiber->thread = self.handle();
  return fiber;
}

hd_fiber* current(Thread& self) {
  if (self.roots.fiber == nullptr) [[unlikely]] {
    hd_fiber* root = allocate(self);
    if (root == nullptr) return nullptr;
    root->root = root;
    root->state = State::kRunning;
    self.roots.fiber = self.roots.root_fiber = root;
  }
  return static_cast<hd_fiber*>(self.roots.fiber);
}

// Makes `to` the thread's running fiber in every respect but the switch itself.
[[gnu::always_inline]] inline void exchange(Thread& self, hd_fiber& from, hd_fiber& to) {
  sched::Worker& worker = self.running_worker();
  from.ambient = worker.carrier->ambient.save();
  worker.carrier->ambient.restore(to.ambient);
  from.backing->stack = std::exchange(self.stack, std::exchange(to.backing->stack, {}));
  from.backing->stack_limit = std::exchange(self.stack_limit, to.backing->stack_limit);
  to.state = State::kRunning;
  self.roots.fiber = &to;
  sched::publish_stack_limit(worker, self);
  // The barrier also has the next collection trace `from` again, and with it the stack it now has.
  hd_store_inline(&from, &from.local,
                  std::exchange(self.roots.head.local, std::exchange(to.local, nullptr)));
}

[[gnu::always_inline]] inline void arrive(const Thread& self, hd_fiber& fiber) {
  if constexpr (context::backend::kSwitchChangesOsThread) {
    sched::follow_os_thread(self.running_worker());
  }
  if (fiber.vacated != nullptr) [[unlikely]]
    free_stack(*std::exchange(fiber.vacated, nullptr));
}

// After a switch, which stores to the poll word. Out of line, it costs the usual one no register.
[[gnu::noinline, gnu::cold]] void keep_own_room_requested() {
  sched::keep_room_requested(sched::running_thread()->running_worker());
}

[[noreturn]] void fiber_main(void* argument) noexcept {
  void* value = context::Context::entered(argument);
  Thread& self = *sched::running_thread();
  auto& fiber = *static_cast<hd_fiber*>(self.roots.fiber);
  arrive(self, fiber);
  sched::keep_room_requested(self.running_worker());
  void* result = fiber.entry(value);

  hd_fiber* successor = std::exchange(fiber.successor, nullptr);
  if (successor == nullptr || successor->state != State::kSuspended) successor = fiber.root;
  fiber.state = State::kEnded;
  exchange(self, fiber, *successor);
  fiber.local = nullptr;
  successor->vacated = fiber.backing;
  fiber.backing->context.exit(successor->backing->context, result);
}

bool give_stack(Thread& self, hd_fiber& fiber, context::StackClass size_class) {
  context::StackCache& stacks = self.running_worker().stacks;
  const context::Stack stack = stacks.take(size_class);
  if (!stack) return false;
  if (!fiber.backing->context.prepare(stack, fiber_main)) {
    stacks.give_back(stack);
    return false;
  }
  fiber.backing->stack = stack;
  fiber.backing->stack_limit = sched::first_poll_limit(stack);
  fiber.backing->weight = kStackWeight;
  hd_gc_add_external(kStackWeight);
  return true;
}

// Only the fibers of one thread share a root.
bool belongs_to(const Thread& self, const hd_fiber& fiber) {
  return fiber.root == self.roots.root_fiber;
}

void set_successor(hd_fiber& fiber, hd_fiber* successor) {
  hd_store_inline(&fiber, reinterpret_cast<void**>(&fiber.successor), successor);
}

}  // namespace
}  // namespace heddle::fiber

using namespace heddle;
using namespace heddle::fiber;

hd_fiber* hd_fiber_create(const hd_fiber_options* given, hd_entry entry) {
  Thread& self = sched::green_thread(__func__);
  const hd_fiber_options options = platform::read_sized(given);
  const size_t stack_size =
      options.stack_size != 0 ? options.stack_size : sched::settings.stack_size;
  if (stack_size > context::kLargestStack || current(self) == nullptr) return nullptr;
  hd_fiber* fiber = allocate(self);
  if (fiber == nullptr) return nullptr;
  fiber->local = options.local;
  fiber->root = static_cast<hd_fiber*>(self.roots.root_fiber);
  fiber->entry = entry;
  const context::StackClass size_class = context::stack_class(stack_size);
  if (give_stack(self, *fiber, size_class)) return fiber;
  hd_gc_collect(HD_COLLECT_MAJOR);  // Abandoned fibers may be holding the address space.
  return give_stack(self, *fiber, size_class) ? fiber : nullptr;
}

hd_fiber* hd_fiber_current() { return current(sched::green_thread(__func__)); }

// The one copy of the switch, so that its two sides return along the same path.
[[gnu::noinline]] hd_status hd_fiber_transfer(hd_fiber* fiber, void* value, void** received) {
  Thread& self = sched::green_thread(__func__);
  if (!belongs_to(self, *fiber)) [[unlikely]]
    return HD_INVALID;
  if (fiber->state == State::kSuspended) [[likely]] {
    auto& from = *static_cast<hd_fiber*>(self.roots.fiber);
    from.state = State::kSuspended;
    exchange(self, from, *fiber);
    value = from.backing->context.switch_to(fiber->backing->context, value);
    arrive(self, from);
  } else if (fiber->state == State::kEnded) {
    return HD_STALE;
  }
  if (received != nullptr) *received = value;
  if (sched::policy != nullptr) keep_own_room_requested();
  return HD_OK;
}

hd_status hd_fiber_resume(hd_fiber* fiber, void* value, void** received) {
  const Thread& self = sched::green_thread(__func__);
  if (belongs_to(self, *fiber) && fiber->state == State::kSuspended) {
    set_successor(*fiber, static_cast<hd_fiber*>(self.roots.fiber));
  }
  return hd_fiber_transfer(fiber, value, received);
}

hd_status hd_fiber_yield(void* value, void** received) {
  auto* fiber = static_cast<hd_fiber*>(sched::green_thread(__func__).roots.fiber);
  if (fiber == nullptr || fiber->successor == nullptr) return HD_INVALID;
  if (fiber->successor->state == State::kEnded) return HD_STALE;
  return hd_fiber_transfer(std::exchange(fiber->successor, nullptr), value, received);
}

hd_status hd_fiber_set_successor(hd_fiber* successor) {
  Thread& self = sched::green_thread(__func__);
  if (successor != nullptr && !belongs_to(self, *successor)) return HD_INVALID;
  if (auto* fiber = static_cast<hd_fiber*>(self.roots.fiber)) set_successor(*fiber, successor);
  return HD_OK;
}

bool hd_fiber_ended(const hd_fiber* fiber) { return fiber->state == State::kEnded; }
