#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "heddle/primitives.h"
#include "support/death.h"
#include "support/host.h"
#include "support/objects.h"

using namespace heddle::test;

namespace {

struct Choice {
  hd_status status = HD_OK;
  size_t chosen = SIZE_MAX;
  uintptr_t received = 0;

  bool operator==(const Choice&) const = default;
};

Choice choose(const std::vector<hd_select_case>& cases, hd_time deadline = HD_FOREVER) {
  Choice choice;
  void* received = nullptr;
  choice.status = hd_select(cases.data(), cases.size(), deadline, &choice.chosen, &received);
  choice.received = number(received);
  return choice;
}

hd_select_case from(hd_channel& channel) { return {&channel, HD_SELECT_RECEIVE}; }
hd_select_case to(hd_channel& channel, uintptr_t value) {
  return {&channel, HD_SELECT_SEND, word(value)};
}

struct Unbuffered : hd_channel {
  Unbuffered() : hd_channel{} { hd_channel_set_capacity(this, 0); }
  size_t waiters() { return hd_channel_get_state(this).waiters; }
};

}  // namespace

TEST_CASE("select takes the case that is ready, or times out and leaves no trace", "[select]") {
  run({.workers = any_worker_count()}, [] {
    Unbuffered idle;
    hd_channel buffered{};
    CHECK(choose({from(idle), to(idle, 1), {}}, hd_after(10'000)).status == HD_TIMED_OUT);
    CHECK(idle.waiters() == 0);
    CHECK(choose({}, HD_NO_WAIT).status == HD_TIMED_OUT);
    CHECK(choose({from(idle)}).status == HD_DEADLOCK);
    CHECK(choose({{&idle, 2}}).status == HD_INVALID);

    for (uintptr_t i = 0; i < 20; ++i)
      CHECK(choose({from(idle), to(buffered, i)}) == Choice{HD_OK, 1});
    hd_channel_close(&buffered);
    CHECK(choose({from(idle), to(buffered, 1)}) == Choice{HD_CLOSED, 1});
    for (uintptr_t i = 0; i < 20; ++i)
      CHECK(choose({from(buffered), from(idle)}) == Choice{HD_OK, 0, i});
    CHECK(choose({from(buffered), from(idle)}) == Choice{HD_CLOSED, 0});
    hd_channel_destroy(&buffered);
  });
}

TEST_CASE("a waiting select is served once, by whoever comes first", "[select]") {
  run({.workers = any_worker_count()}, [] {
    std::array<Unbuffered, 20> channels;
    std::vector<hd_select_case> cases;
    for (size_t i = 0; i < channels.size(); ++i) {
      cases.push_back(from(channels[i]));
      cases.push_back(to(channels[i], 100 + i));
    }
    const auto serve = [&](const Body& action) {
      Choice choice;
      const hd_thread chooser = spawn([&] { choice = choose(cases); });
      until_waiting(chooser);
      action();
      CHECK(hd_channel_send(&channels[0], nullptr, HD_NO_WAIT) == HD_TIMED_OUT);
      join(chooser);
      CHECK(std::ranges::all_of(channels, [](Unbuffered& each) { return each.waiters() == 0; }));
      return choice;
    };
    void* value = nullptr;
    CHECK(serve([&] { hd_channel_send(&channels[3], word(5), HD_NO_WAIT); }) ==
          Choice{HD_OK, 6, 5});
    CHECK(serve([&] { hd_channel_receive(&channels[7], &value, HD_NO_WAIT); }) ==
          Choice{HD_OK, 15});
    CHECK(number(value) == 107);
    CHECK(serve([&] { hd_channel_set_capacity(&channels[9], 1); }) == Choice{HD_OK, 19});
    CHECK(choose({from(channels[9])}).received == 109);
    hd_channel_set_capacity(&channels[9], 0);
    const Choice closed = serve([&] { hd_channel_close(&channels[4]); });
    CHECK(closed.status == HD_CLOSED);
    CHECK(closed.chosen / 2 == 4);
  });
}

TEST_CASE("select is fair among the cases that are ready", "[select]") {
  run({.workers = 1}, [] {
    Unbuffered idle;
    hd_channel closed{};
    hd_channel_close(&closed);
    std::array<int, 5> counts{};
    for (int i = 0; i < 3'000; ++i) {
      ++counts.at(
          choose({from(idle), from(idle), from(closed), from(closed), from(closed)}).chosen);
    }
    for (size_t i = 2; i < counts.size(); ++i) CHECK(std::abs(counts[i] - 1'000) < 150);
  });
}

TEST_CASE("selects that meet move each value exactly once", "[select]") {
  const size_t capacity = GENERATE(0, 2);
  run({.workers = any_worker_count(), .slice_us = 50}, [=] {
    hd_channel left{};
    hd_channel right{};
    for (hd_channel* channel : {&left, &right}) hd_channel_set_capacity(channel, capacity);
    std::atomic<uintptr_t> balance = 0;
    std::atomic<int> moves = 0;
    const auto threads = spawn_many(6, [&] {
      for (uintptr_t i = 1;; ++i) {
        hd_interrupt_take(HD_INTERRUPT_ALL);
        const Choice choice = choose({to(left, i), to(right, i * i), from(right), from(left)},
                                     i % 3 == 0 ? hd_after(2'000) : HD_FOREVER);
        if (choice.status == HD_CLOSED) return;
        if (choice.status != HD_OK) continue;
        balance += std::array{i, i * i, -choice.received, -choice.received}.at(choice.chosen);
        ++moves;
        hd_poll(nullptr);
      }
    });
    for (size_t i = 0; moves < 5'000; ++i) {
      hd_interrupt(threads[i % threads.size()], 1);
      hd_yield();
    }
    for (hd_channel* channel : {&left, &right}) hd_channel_close(channel);
    std::ranges::for_each(threads, join);
    for (hd_channel* channel : {&left, &right}) {
      for (void* value = nullptr; hd_channel_receive(channel, &value, HD_NO_WAIT) == HD_OK;) {
        balance -= number(value);
      }
      hd_channel_destroy(channel);
    }
    CHECK(balance == 0);
  });
}

TEST_CASE("a host thread selects on channels in and outside the heap", "[select]") {
  const bool in_heap = GENERATE(false, true);
  run({.workers = any_worker_count(), .gc_verify = 1}, [=] {
    Unbuffered outside;
    Unbuffered answers;
    auto* requests =
        in_heap ? static_cast<hd_channel*>(hd_alloc(&array_type, sizeof(hd_channel))) : &outside;
    hd_wake_token_acquire();
    std::thread host([&] {
      const Choice request = choose({from(answers), from(*requests)});
      choose({to(answers, request.received + request.chosen), from(*requests)});
    });
    hd_channel_send(requests, word(41), HD_FOREVER);
    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK(choose({from(answers)}).received == 42);
    join_host(host);
    hd_wake_token_release();
  });
}

TEST_CASE("a select that a fork leaves behind is in no list", "[select][fork]") {
  run({.workers = any_worker_count()}, [] {
    Unbuffered first;
    Unbuffered second;
    const hd_thread chooser = spawn([&] { choose({from(first), to(second, 1)}); });
    until_waiting(chooser);
    int child = 0;
    CHECK(hd_fork(&child) == HD_OK);
    if (child == 0) _exit(static_cast<int>(first.waiters() + second.waiters()));
    CHECK(exit_status_of(child) == 0);
    hd_channel_close(&first);
    join(chooser);
  });
}
