// Runs a program in this process: all of it as quick code at first, and hot code optimised later.
//
// Once main has started, only the optimiser's thread uses LLVM, so no green thread runs it on its
// small stack or waits for it.
#include <llvm/ExecutionEngine/Orc/Debugging/DebuggerSupport.h>
#include <llvm/ExecutionEngine/Orc/IndirectionUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#if __has_include(<llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>)
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#endif
#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <deque>

#include "backend/errors.h"
#include "backend/object_code.h"
#include "backend/optimizer_queue.h"
#include "backend/perf_map.h"
#include "backend/tiers.h"
#include "corelib/memory/dead_stack.h"
#include "corelib/object/line_table.h"
#include "heddle/llvm/orc.h"

namespace heddle::backend {

using namespace llvm;

namespace {

constexpr uint64_t kStubSize = 8;  // On x86-64 and AArch64 alike.
constexpr size_t kContinuationRoom = 4096;

// Generated code reaches the process's one queue through this.
OptimizerQueue* optimizer_queue = nullptr;

void* tick(uint32_t site) {
  void* code = optimizer_queue->tick(site);
  // A continuation's frame lies where the loop's calls have just been, for the rest of the
  // function.
  if (code != nullptr) rb::clear_stack_below<kContinuationRoom>();
  return code;
}

SafepointOptions safepoint_options(const Options& options) {
  SafepointOptions safepoints = jit_safepoint_options();
  safepoints.polls = options.polls;
  return safepoints;
}

Module& prepared(Module& module, const Pipeline& pipeline) {
  pipeline.prepare(module);
  return module;
}

std::vector<std::optional<uint32_t>> parents_of(const std::vector<Site>& sites) {
  std::vector<std::optional<uint32_t>> parents;
  parents.reserve(sites.size());
  for (const Site& site : sites) parents.push_back(site.parent);
  return parents;
}

// The code keeps each function's unwind record alive by an edge, and each record refers back to the
// code. ORC's transitive closure of that is quadratic, so the edges go once they have done their
// job.
class DropKeepAliveEdges final : public orc::ObjectLinkingLayer::Plugin {
 public:
  void modifyPassConfig(orc::MaterializationResponsibility&, jitlink::LinkGraph&,
                        jitlink::PassConfiguration& passes) override {
    passes.PostPrunePasses.emplace_back([](jitlink::LinkGraph& graph) {
      for (jitlink::Block* block : graph.blocks()) {
        const auto edges = block->edges();
        const auto kept_end = std::remove_if(edges.begin(), edges.end(), [](const auto& edge) {
          return edge.getKind() == jitlink::Edge::KeepAlive;
        });
        for (auto count = edges.end() - kept_end; count > 0; --count) {
          block->removeEdge(std::prev(block->edges().end()));
        }
      }
      return llvm::Error::success();
    });
  }
  llvm::Error notifyFailed(orc::MaterializationResponsibility&) override {
    return llvm::Error::success();
  }
  llvm::Error notifyRemovingResources(orc::JITDylib&, orc::ResourceKey) override {
    return llvm::Error::success();
  }
  void notifyTransferringResources(orc::JITDylib&, orc::ResourceKey, orc::ResourceKey) override {}
};

class Jit {
 public:
  Jit(Program program, const Options& options)
      : program_(std::move(program)),
        safepoints_(safepoint_options(options)),
        quick_pipeline_(Destination::kThisProcess, Effort::kQuick, safepoints_),
        tiers_(prepared(*program_.module, quick_pipeline_)),
        queue_(parents_of(tiers_.sites()), options.tiering,
               [this](uint32_t site) { return optimize_or_exit(site); }),
        session_(check(orc::LLJITBuilder().create())),
        stubs_(orc::createLocalIndirectStubsManagerBuilder(session_->getTargetTriple())()) {
    if (auto* linker = dyn_cast<orc::ObjectLinkingLayer>(&session_->getObjLinkingLayer())) {
      linker->addPlugin(std::make_unique<DropKeepAliveEdges>());
    }
    // Where LLVM cannot tell debuggers of the code, it runs all the same.
    consumeError(orc::enableDebuggerSupport(*session_));
    if (options.perf_map) perf_map_.emplace();
  }

  OptimizerQueue& queue() { return queue_; }

  void after_fork(bool in_child) {
    if (in_child && perf_map_) perf_map_->save();
    queue_.after_fork(in_child);
  }

  Main* load_quick_code() {
    constexpr auto kFunction = JITSymbolFlags::Exported | JITSymbolFlags::Callable;
    orc::IndirectStubsManager::StubInitsMap stubs;
    for (const Site& site : tiers_.sites()) {
      stubs[site.function->getName()] = {orc::ExecutorAddr(), JITSymbolFlags(kFunction)};
    }
    check(stubs_->createStubs(stubs));
    orc::SymbolMap symbols;
    symbols[session_->mangleAndIntern(kTickFunction)] = {orc::ExecutorAddr::fromPtr(&tick),
                                                         JITSymbolFlags(kFunction)};
    for (const StringRef name : stubs.keys()) {
      const orc::ExecutorSymbolDef stub = stubs_->findStub(name, false);
      symbols[session_->mangleAndIntern(name)] = stub;
      if (perf_map_) perf_map_->add(stub.getAddress().getValue(), kStubSize, name + " (stub)");
    }
    check(session_->getMainJITDylib().define(orc::absoluteSymbols(std::move(symbols))));

    quick_module_ = tiers_.make_quick_module(
        [&](StringRef name) { return stubs_->findStub(name, false).getAddress().getValue(); });
    load(*quick_module_, quick_pipeline_);
    publish_quick_addresses();
    return address_of("main").toPtr<Main*>();
  }

 private:
  orc::ExecutorAddr address_of(StringRef name) { return check(session_->lookup(name)); }

  // Points the stubs at the quick code, and names everything else for hot code to refer to.
  void publish_quick_addresses() {
    const auto* table = address_of(kAddressTable).toPtr<const void* const*>();
    orc::SymbolMap symbols;
    for (const auto [index, definition] : enumerate(tiers_.definitions())) {
      const auto address = orc::ExecutorAddr::fromPtr(table[index]);
      if (tiers_.has_stub(*definition)) {
        check(stubs_->updatePointer(definition->getName(), address));
      } else {
        symbols[session_->mangleAndIntern(definition->getName())] = {address,
                                                                     JITSymbolFlags::Exported};
      }
    }
    check(session_->getMainJITDylib().define(orc::absoluteSymbols(std::move(symbols))));
  }

  void load(Module& module, const Pipeline& pipeline) {
    pipeline.optimize(module);
    ObjectCode code = generate_code(module, pipeline);
    const auto functions = perf_map_ ? functions_in(*code.object) : std::vector<CodeRange>();
    check(session_->addObjectFile(std::move(code.object)));
    line_tables_.push_back(std::move(code.line_table));
    const orc::ExecutorAddr start = address_of(code.code_symbol);
    rb::rb_add_line_table(start.toPtr<const void*>(),
                          reinterpret_cast<const rb::LineTable*>(line_tables_.back().data()));
    if (!perf_map_) return;
    for (const CodeRange& function : functions) {
      perf_map_->add(start.getValue() + function.offset, function.size, function.name);
    }
    perf_map_->save();
  }

  void* optimize(uint32_t index) {
    if (!full_pipeline_) {
      full_pipeline_.emplace(Destination::kThisProcess, Effort::kFull, safepoints_);
    }
    load(*tiers_.make_hot_module(index, [&](uint32_t site) { return queue_.ticks(site); }),
         *full_pipeline_);
    const orc::ExecutorAddr code = address_of(tiers_.hot_name(index));
    const Site& site = tiers_.sites()[index];
    if (site.loop_head == nullptr) check(stubs_->updatePointer(site.function->getName(), code));
    return code.toPtr<void*>();
  }

  void* optimize_or_exit(uint32_t index) {
    try {
      return optimize(index);
    } catch (const Error& error) {
      std::fprintf(stderr, "heddle: cannot optimise %s: %s\n", tiers_.hot_name(index).c_str(),
                   error.what());
      std::_Exit(EXIT_FAILURE);
    }
  }

  Program program_;
  SafepointOptions safepoints_;
  Pipeline quick_pipeline_;
  std::optional<Pipeline> full_pipeline_;
  Tiers tiers_;
  OptimizerQueue queue_;
  std::unique_ptr<orc::LLJIT> session_;
  std::unique_ptr<orc::IndirectStubsManager> stubs_;
  std::unique_ptr<Module> quick_module_;  // Kept because freeing it would delay the start.
  std::deque<std::vector<uint32_t>> line_tables_;
  std::optional<PerfMap> perf_map_;
};

// pthread_atfork reaches the process's one JIT through this.
Jit* running_jit = nullptr;

// LLVM's static destructors must not run while the optimiser's thread may.
[[noreturn]] void exit_at_once(int status, void* /*unused*/ = nullptr) {
  std::fflush(nullptr);
  std::_Exit(status);
}

}  // namespace

Main* load(Program program, const Options& options) {
  Jit& jit = *new Jit(std::move(program), options);  // The process never outlives it.
  Main* main_function = jit.load_quick_code();
  optimizer_queue = &jit.queue();
  running_jit = &jit;
  pthread_atfork([] { optimizer_queue->before_fork(); }, [] { running_jit->after_fork(false); },
                 [] { running_jit->after_fork(true); });
  on_exit(exit_at_once, nullptr);
  return main_function;
}

void start(Main* main_function, const std::vector<std::string>& arguments) {
  std::vector<std::string> strings = arguments;
  std::vector<char*> argv;
  argv.reserve(strings.size() + 1);
  for (std::string& string : strings) argv.push_back(string.data());
  argv.push_back(nullptr);
  exit_at_once(main_function(static_cast<int>(strings.size()), argv.data()));
}

}  // namespace heddle::backend
