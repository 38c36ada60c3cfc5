#include "heddle/transaction.h"

#include <algorithm>
#include <atomic>
#include <random>
#include <span>
#include <stdexcept>

#include "support/objects.h"

namespace heddle::test {
namespace {

using Part = std::function<hd_status(hd_transaction*)>;

hd_status run_part(hd_transaction* transaction, void* part) {
  return (*static_cast<Part*>(part))(transaction);
}

hd_status atomically(Part part, hd_time deadline = HD_FOREVER) {
  return hd_atomically(run_part, &part, deadline);
}

hd_status nest(hd_transaction* transaction, Part part) {
  return hd_transaction_nest(transaction, run_part, &part);
}

hd_status or_else(hd_transaction* transaction, Part first, Part second) {
  Part both[] = {std::move(first), std::move(second)};
  const auto run_second = [](hd_transaction* inner, void* parts) {
    return static_cast<Part*>(parts)[1](inner);
  };
  return hd_transaction_or_else(transaction, run_part, run_second, both);
}

hd_status read(hd_transaction* transaction, hd_tvar* tvar, uintptr_t& value) {
  void* seen = nullptr;
  const hd_status status = hd_transaction_read(transaction, tvar, &seen);
  value = number(seen);
  return status;
}

hd_status add(hd_transaction* transaction, hd_tvar* tvar, intptr_t amount) {
  uintptr_t value = 0;
  const hd_status status = read(transaction, tvar, value);
  return status != HD_OK ? status : hd_transaction_write(transaction, tvar, word(value + amount));
}

hd_status take_one(hd_transaction* transaction, hd_tvar* tvar) {
  uintptr_t value = 0;
  if (const hd_status status = read(transaction, tvar, value); status != HD_OK) return status;
  return value == 0 ? hd_transaction_retry(transaction) : add(transaction, tvar, -1);
}

uintptr_t load(const hd_tvar* tvar) { return number(hd_tvar_load(tvar)); }
void set(hd_tvar* tvar, uintptr_t value) { hd_tvar_store(tvar, word(value), HD_FOREVER); }

std::span<hd_tvar*> make_tvars(size_t count, uintptr_t value) {
  auto** tvars = static_cast<void**>(hd_alloc(&array_type, count * sizeof(void*)));
  for (size_t i = 0; i < count; ++i) hd_store(tvars, tvars + i, hd_tvar_create(word(value)));
  return {reinterpret_cast<hd_tvar**>(tvars), count};
}

hd_status sum(hd_transaction* transaction, std::span<hd_tvar*> tvars, uintptr_t& total) {
  total = 0;
  for (hd_tvar* tvar : tvars) {
    uintptr_t value = 0;
    if (const hd_status status = read(transaction, tvar, value); status != HD_OK) return status;
    total += value;
  }
  return HD_OK;
}

hd_status transfer(hd_transaction* transaction, hd_tvar* from, hd_tvar* to) {
  const hd_status status = add(transaction, from, -1);
  return status != HD_OK ? status : add(transaction, to, 1);
}

TEST_CASE("no run of a transaction sees a transfer half done", "[transaction]") {
  const uint64_t workers = any_worker_count();
  const size_t accounts = GENERATE(3, 200);  // Validated read by read, and by snapshot.
  run({.workers = workers, .slice_us = 100}, [&] {
    const std::span<hd_tvar*> tvars = make_tvars(accounts, 1000);
    std::atomic<int> wrong_sums = 0;
    std::atomic<unsigned> seeds = 0;
    const auto audit = [&](hd_transaction* transaction) {
      uintptr_t total = 0;
      const hd_status status = sum(transaction, tvars, total);
      if (status == HD_OK && total != accounts * 1000) ++wrong_sums;
      return status;
    };
    for (const hd_thread thread : spawn_many(6, [&] {
           std::minstd_rand random(++seeds);
           for (int i = 0; i < 3000; ++i) {
             hd_tvar* from = tvars[random() % accounts];
             hd_tvar* to = tvars[random() % accounts];
             atomically([&](hd_transaction* each) { return transfer(each, from, to); });
             if (i % 16 == 0) atomically(audit);
             hd_poll(nullptr);
           }
         })) {
      join(thread);
    }
    CHECK(atomically(audit) == HD_OK);
    CHECK(wrong_sums == 0);
    hd_keep_alive(tvars.data());
  });
}

TEST_CASE("a read is refused once an earlier one is out of date", "[transaction]") {
  const size_t count = GENERATE(2, 100);
  run({.workers = 1}, [&] {
    const std::span<hd_tvar*> tvars = make_tvars(count, 1);
    std::vector<hd_status> last_reads;
    atomically([&](hd_transaction* transaction) {
      uintptr_t value = 0;
      sum(transaction, tvars.first(count - 1), value);
      if (last_reads.empty()) {
        atomically([&](hd_transaction* other) { return transfer(other, tvars[0], tvars.back()); });
      }
      last_reads.push_back(read(transaction, tvars.back(), value));
      return HD_OK;  // To ignore the failure does not make it commit.
    });
    CHECK(last_reads == std::vector{HD_STALE, HD_OK});
  });
}

TEST_CASE("two transactions that each read what the other writes do not both commit",
          "[transaction]") {
  run({.workers = 2}, [] {
    const std::span<hd_tvar*> on_duty = make_tvars(2, 1);
    std::atomic<int> next = 0;
    std::atomic<int> times_with_nobody = 0;
    for (const hd_thread thread : spawn_many(2, [&] {
           hd_tvar* own = on_duty[next++];
           for (int i = 0; i < 20'000; ++i) {
             atomically([&](hd_transaction* transaction) {
               uintptr_t total = 0;
               const hd_status status = sum(transaction, on_duty, total);
               if (status == HD_OK && total == 0) ++times_with_nobody;
               return status == HD_OK ? hd_transaction_write(transaction, own, word(total != 2))
                                      : status;
             });
           }
         })) {
      join(thread);
    }
    CHECK(times_with_nobody == 0);
    hd_keep_alive(on_duty.data());
  });
}

TEST_CASE("a transaction commits while one on other variables is open", "[transaction]") {
  run({.workers = any_worker_count()}, [] {
    hd_tvar* mine = hd_tvar_create(word(0));
    hd_tvar* theirs = hd_tvar_create(word(0));
    int runs = 0;
    atomically([&](hd_transaction* transaction) {
      ++runs;
      const hd_status status = add(transaction, mine, 1);
      elsewhere([&] { atomically([&](hd_transaction* other) { return add(other, theirs, 1); }); });
      return status;
    });
    CHECK(runs == 1);
    CHECK(load(mine) + load(theirs) == 2);
  });
}

TEST_CASE("a body or a part that fails writes nothing", "[transaction]") {
  const size_t count = GENERATE(2, 50);
  run({.workers = 1}, [&] {
    const std::span<hd_tvar*> tvars = make_tvars(count, 0);
    const auto add_to_all = [&](hd_transaction* transaction, intptr_t amount, hd_status status) {
      for (hd_tvar* tvar : tvars) add(transaction, tvar, amount);
      return status;
    };
    CHECK(atomically([&](hd_transaction* whole) { return add_to_all(whole, 5, HD_CLOSED); }) ==
          HD_CLOSED);
    CHECK(atomically([&](hd_transaction*) { return HD_STALE; }) == HD_STALE);
    CHECK_THROWS(atomically([&](hd_transaction* whole) -> hd_status {
      throw std::runtime_error(hd_status_text(add_to_all(whole, 5, HD_OK)));
    }));
    atomically([&](hd_transaction* whole) {
      nest(whole, [&](hd_transaction* blind) {
        hd_transaction_write(blind, tvars[0], word(77));
        return HD_INVALID;
      });
      add_to_all(whole, 1, HD_OK);
      nest(whole, [&](hd_transaction* undone) {
        nest(undone, [&](hd_transaction* inner) { return add_to_all(inner, 10, HD_OK); });
        return add_to_all(undone, 100, HD_INVALID);
      });
      return nest(whole, [&](hd_transaction* kept) {
        add_to_all(kept, 1000, HD_OK);
        nest(kept, [&](hd_transaction* inner) { return add_to_all(inner, 10000, HD_INVALID); });
        return HD_OK;
      });
    });
    CHECK(load(tvars.front()) == 1001);
    CHECK(load(tvars.back()) == 1001);
  });
}

TEST_CASE("retry parks until a variable that any alternative read is written", "[transaction]") {
  const uint64_t workers = any_worker_count();
  const size_t written = GENERATE(0, 1);
  run({.workers = workers}, [&] {
    const std::span<hd_tvar*> tvars = make_tvars(4, 0);
    std::atomic<int> runs = 0;
    const hd_thread taker = spawn([&] {
      atomically([&](hd_transaction* transaction) {
        ++runs;
        const auto first = [&](hd_transaction* part) {
          add(part, tvars[2], 1);
          return take_one(part, tvars[0]);
        };
        return or_else(transaction, first,
                       [&](hd_transaction* part) { return take_one(part, tvars[1]); });
      });
    });
    until_waiting(taker);
    set(tvars[3], 1);
    CHECK(hd_thread_get_state(taker) == HD_THREAD_WAITING);
    set(tvars[written], 1);
    join(taker);
    CHECK(runs == 2);
    CHECK(load(tvars[written]) == 0);
    CHECK(load(tvars[2]) == (written == 0 ? 1 : 0));
  });
}

TEST_CASE("retry ends at a deadline, an interrupt or a deadlock", "[transaction]") {
  run({.workers = any_worker_count()}, [] {
    hd_tvar* empty = hd_tvar_create(word(0));
    const auto take = [&](hd_transaction* transaction) { return take_one(transaction, empty); };
    CHECK(atomically(take, HD_NO_WAIT) == HD_TIMED_OUT);
    CHECK(atomically(take, hd_after(1'000'000)) == HD_TIMED_OUT);
    CHECK(atomically(take) == HD_DEADLOCK);
    CHECK(atomically(hd_transaction_retry) == HD_DEADLOCK);

    // The one in the middle of the variable's list leaves; the others are still woken.
    hd_status statuses[3] = {};
    hd_thread takers[3] = {};
    for (int i = 0; i < 3; ++i) {
      until_waiting(takers[i] = spawn([&, i] { statuses[i] = atomically(take); }));
    }
    hd_interrupt(takers[1], 1);
    join(takers[1]);
    set(empty, 2);
    join(takers[0]);
    join(takers[2]);
    CHECK(std::ranges::equal(statuses, std::vector{HD_OK, HD_INTERRUPTED, HD_OK}));
  });
}

TEST_CASE("a retry is a deadlock if nobody can reach any variable that it read", "[transaction]") {
  const hd_report_hooks silence = {.size = sizeof silence,
                                   .on_report = [](void*, const hd_report*) {}};
  hd_set_report_hooks(&silence);
  run({.flags = HD_PRIVATE_STACKS, .workers = any_worker_count(), .deadlock = HD_DEADLOCKS_RAISE},
      [] {
        hd_tvar* reachable = hd_tvar_create(word(0));
        hd_status statuses[2] = {};
        const auto spawn_taker = [&](bool reads_reachable) {
          return spawn([&, reads_reachable] {
            hd_tvar* own = hd_tvar_create(word(0));
            const auto take_own = [&](hd_transaction* part) { return take_one(part, own); };
            const auto take_other = [&](hd_transaction* part) {
              return take_one(part, reads_reachable ? reachable : own);
            };
            statuses[reads_reachable ? 1 : 0] = atomically(
                [&](hd_transaction* whole) { return or_else(whole, take_own, take_other); });
          });
        };
        const hd_thread lucky = spawn_taker(true);
        until_waiting(lucky);
        const hd_thread stranded = spawn_taker(false);
        until([&] {
          hd_gc_collect(HD_COLLECT_MAJOR);
          return hd_await(stranded, HD_NO_WAIT) == HD_OK;
        });
        set(reachable, 1);
        join(lucky);
        CHECK(statuses[0] == HD_DEADLOCK);
        CHECK(statuses[1] == HD_OK);
      });
  hd_set_report_hooks(nullptr);
}

TEST_CASE("no wake-up is lost between transactions that take turns", "[transaction]") {
  run({.workers = any_worker_count(), .gc_stress = 500, .gc_verify = 1}, [] {
    const std::span<hd_tvar*> ring = make_tvars(3, 0);
    std::atomic<size_t> next = 0;
    set(ring[0], 2);
    for (const hd_thread thread : spawn_many(6, [&] {
           const size_t place = next++ % 3;
           for (int i = 0; i < 1000; ++i) {
             atomically([&](hd_transaction* transaction) {
               const hd_status status = take_one(transaction, ring[place]);
               return status != HD_OK ? status : add(transaction, ring[(place + 1) % 3], 1);
             });
           }
         })) {
      join(thread);
    }
    CHECK(load(ring[0]) == 2);
  });
}

TEST_CASE("short transactions do not starve a long one", "[transaction]") {
  run({.workers = any_worker_count(), .slice_us = 200}, [] {
    hd_tvar* counter = hd_tvar_create(word(0));
    std::atomic<bool> done = false;
    std::atomic<uintptr_t> commits = 0;
    const auto increment = [&](hd_transaction* transaction) {
      return add(transaction, counter, 1);
    };
    const std::vector<hd_thread> writers = spawn_many(2, [&] {
      for (; !done; hd_poll(nullptr)) commits += atomically(increment) == HD_OK ? 1 : 0;
    });
    atomically([&](hd_transaction* transaction) {
      const hd_status status = increment(transaction);
      // A run lasts until it has been overtaken, unless the writers are being held back.
      const uintptr_t before = load(counter);
      until([&] {
        return load(counter) != before || std::ranges::all_of(writers, [](hd_thread writer) {
                 return hd_thread_get_state(writer) == HD_THREAD_WAITING;
               });
      });
      return status;
    });
    done = true;
    for (const hd_thread writer : writers) join(writer);
    CHECK(load(counter) == commits + 1);
  });
}

TEST_CASE("a run that loops on old values is restarted, and does not hold writers back for ever",
          "[transaction]") {
  run({.workers = any_worker_count(), .slice_us = 200}, [] {
    constexpr uintptr_t kLast = 8;  // Enough for it to reserve the variable.
    hd_tvar* counter = hd_tvar_create(word(0));
    std::atomic<uintptr_t> seen = kLast;
    const hd_thread looper = spawn([&] {
      atomically([&](hd_transaction* transaction) {
        uintptr_t value = 0;
        hd_status status = read(transaction, counter, value);
        seen = value;
        hd_set_local(transaction);
        while (status == HD_OK && value != kLast) {
          hd_poll([](hd_poll_event event) {
            auto* open = static_cast<hd_transaction*>(hd_local());
            if (event == HD_POLL_TRANSACTION && hd_transaction_check(open) != HD_OK) {
              hd_set_local(nullptr);
            }
          });
          if (hd_local() == nullptr) status = HD_STALE;
        }
        return status;
      });
    });
    for (uintptr_t value = 0; value < kLast; ++value) {
      until([&] { return seen == value; });
      set(counter, value + 1);
    }
    join(looper);
    CHECK(seen == kLast);
  });
}

TEST_CASE("a large log keeps alive what only it refers to", "[transaction]") {
  run({.workers = 1, .gc_verify = 1}, [] {
    constexpr size_t kCount = 20'000;
    const std::span<hd_tvar*> tvars = make_tvars(kCount, 0);
    const auto fill = [&](hd_transaction* transaction, uintptr_t first) {
      for (size_t i = 0; i < kCount; ++i) {
        void* old = nullptr;
        hd_transaction_read(transaction, tvars[i], &old);
        hd_transaction_write(transaction, tvars[i], make_node(first + i));
        if (i % 3000 == 0) hd_gc_collect(i % 9000 == 0 ? HD_COLLECT_MAJOR : HD_COLLECT_MINOR);
      }
    };
    atomically([&](hd_transaction* transaction) {
      fill(transaction, 0);
      nest(transaction, [&](hd_transaction* part) {
        fill(part, kCount);
        return HD_INVALID;
      });
      return HD_OK;
    });
    hd_gc_collect(HD_COLLECT_MINOR);
    size_t intact = 0;
    for (size_t i = 0; i < kCount; ++i) {
      intact += static_cast<Node*>(hd_tvar_load(tvars[i]))->value == i ? 1 : 0;
    }
    CHECK(intact == kCount);
  });
}

}  // namespace
}  // namespace heddle::test
