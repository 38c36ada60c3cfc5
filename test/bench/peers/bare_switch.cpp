// A bare context switch, by Heddle or by Boost.Context. Usage: bare_switch heddle|boost
#include <boost/context/detail/fcontext.hpp>
#include <cstdio>
#include <string_view>

#include "context/context.h"

namespace {

namespace boost_context = boost::context::detail;
using heddle::context::Context;

constexpr long kRoundTrips = 50'000'000;

alignas(64) char stack[256 << 10];
long arrivals = 0;

void switch_by_heddle() {
  static Context caller;
  static Context callee;
  callee.prepare({std::begin(stack), std::end(stack)}, [](void* message) {
    for (Context::entered(message);; callee.switch_to(caller, nullptr)) ++arrivals;
  });
  for (long i = 0; i < kRoundTrips; ++i) caller.switch_to(callee, nullptr);
}

void switch_by_boost() {
  boost_context::fcontext_t callee = boost_context::make_fcontext(
      std::end(stack), sizeof stack, [](boost_context::transfer_t from) {
        for (;; from = boost_context::jump_fcontext(from.fctx, nullptr)) ++arrivals;
      });
  for (long i = 0; i < kRoundTrips; ++i)
    callee = boost_context::jump_fcontext(callee, nullptr).fctx;
}

}  // namespace

int main(int argc, char** argv) {
  argc == 2 && std::string_view(argv[1]) == "boost" ? switch_by_boost() : switch_by_heddle();
  std::printf("%ld\n", arrivals);
}
