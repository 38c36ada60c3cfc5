// A host with its own threads, signal handlers, allocator and exceptions keeps all four.
#include <dlfcn.h>
#include <heddle/heddle.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

constexpr int kHostThreads = 4;

std::atomic<long> calls_of_new{0};
std::atomic<int> faults{0};
std::atomic<int> user_signals{0};
std::atomic<int> failures{0};

void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "FAILED: %s\n", what);
  ++failures;
}

bool comes_from(const char* symbol, std::string_view library) {
  Dl_info found{};
  return dladdr(dlsym(RTLD_DEFAULT, symbol), &found) != 0 &&
         std::string_view(found.dli_fname).find(library) != std::string_view::npos;
}

// The host maps pages on demand, as a JIT or a database might.
void on_fault(int /*signal*/, siginfo_t* info, void* /*context*/) {
  ++faults;
  mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
}

void on_user_signal(int /*signal*/) { ++user_signals; }

void* touch_lazy_page(void* unused) {
  void* page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *static_cast<volatile char*>(page) = 1;
  raise(SIGUSR1);
  return unused;
}

// Switches threads while an exception is being handled, and throws that one again.
void* throw_across_switches(void* id) {
  const std::string message = std::to_string(reinterpret_cast<uintptr_t>(id));
  for (int round = 0; round < 50; ++round) {
    try {
      try {
        throw std::runtime_error(message);
      } catch (...) {
        hd_sleep_until(hd_after(1000));
        throw;
      }
    } catch (const std::runtime_error& error) {
      expect(error.what() == message, "a thread rethrows its own exception");
    }
  }
  return nullptr;
}

// Exercises threads, channels and the collector, and makes no call of `new` itself.
void* use_the_runtime(void* result) {
  static hd_type bytes{};
  static hd_channel channel{};
  const hd_entry produce = [](void* unused) {
    for (int i = 0; i < 10'000; ++i) hd_channel_send(&channel, hd_alloc(&bytes, 1000), HD_FOREVER);
    return unused;
  };
  hd_thread producer = 0;
  hd_spawn(nullptr, produce, nullptr, &producer);
  void* value = nullptr;
  for (int i = 0; i < 10'000; ++i) hd_channel_receive(&channel, &value, HD_FOREVER);
  hd_join(producer, HD_FOREVER, nullptr);
  hd_gc_collect(HD_COLLECT_MAJOR);
  hd_channel_destroy(&channel);
  return result;
}

void* work_for_host_thread(void* id) {
  hd_thread children[2] = {};
  hd_spawn(nullptr, throw_across_switches, static_cast<char*>(id) + 100, &children[0]);
  hd_spawn(nullptr, touch_lazy_page, nullptr, &children[1]);
  throw_across_switches(id);
  for (const hd_thread child : children) hd_join(child, HD_FOREVER, nullptr);
  return id;
}

// It enters while it is handling an exception of its own.
void host_thread(uintptr_t number) {
  void* id = reinterpret_cast<void*>(number);
  try {
    try {
      throw std::logic_error("the host's");
    } catch (...) {
      void* result = nullptr;
      expect(hd_enter(nullptr, work_for_host_thread, id, &result) == HD_OK && result == id,
             "a host thread gets its result");
      throw;
    }
  } catch (const std::logic_error& error) {
    expect(std::string_view(error.what()) == "the host's", "the host rethrows its own exception");
  }
}

}  // namespace

[[gnu::noinline]] void* operator new(size_t size) {
  ++calls_of_new;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*size*/) noexcept {
  std::free(memory);
}

int main() {
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
  std::signal(SIGUSR1, on_user_signal);

  expect(comes_from("malloc", "libc.so"), "malloc is the C library's");
  expect(comes_from("_Unwind_RaiseException", "libgcc_s"), "the unwinder is the compiler's");
  const long calls_before = calls_of_new;
  expect(hd_start(nullptr) == HD_OK, "the runtime starts");
  expect(hd_enter(nullptr, use_the_runtime, nullptr, nullptr) == HD_OK, "the runtime works");
  expect(calls_of_new == calls_before, "the runtime does not use operator new");

  std::vector<std::thread> threads;
  for (uintptr_t number = 1; number <= kHostThreads; ++number)
    threads.emplace_back(host_thread, number);
  for (std::thread& thread : threads) thread.join();
  expect(calls_of_new > calls_before, "operator new is the host's");
  expect(faults == kHostThreads && user_signals == kHostThreads,
         "signals reach the host's handlers");

  expect(hd_shutdown(HD_FOREVER, HD_SHUTDOWN_WAIT_FOREIGN) == HD_OK, "the runtime stops");
  sigaction(SIGSEGV, nullptr, &action);
  expect(action.sa_sigaction == on_fault, "the fault handler is restored");
  return failures == 0 ? 0 : 1;
}
