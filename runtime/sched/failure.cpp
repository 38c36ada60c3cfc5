#include "sched/failure.h"

#include <atomic>

#include "heddle/seed.h"

namespace heddle::sched {
namespace {

constinit std::atomic<const char*> first_failure{nullptr};
constinit std::atomic<void (*)(const char*)> failure_hook{nullptr};

}  // namespace

const char* take_first_failure() { return first_failure.exchange(nullptr); }

}  // namespace heddle::sched

using namespace heddle::sched;

void hd_note_failure(const char* what) {
  if (what == nullptr) what = "a failure";
  const char* none = nullptr;
  first_failure.compare_exchange_strong(none, what);
  if (const auto hook = failure_hook.load()) hook(what);
}

void hd_set_failure_hook(void (*hook)(const char* what)) { failure_hook.store(hook); }
