// Derives the JIT's two tiers of code from one prepared module.
//
// Quick code is the whole program, unoptimised. It calls `ptr heddle.tick(i32 site)` on entering a
// function and at the head of each loop. A function with a site is reached through a stub that has
// its name, so that its address stays the same when optimised code takes over.
//
// A running loop is taken over too. Once its tick returns a continuation, the quick code calls that
// with the addresses of its allocas, and returns what it returns. That is enough because no other
// value is live at the head of such a loop: the constructor moves them all to allocas.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/Module.h>

#include <optional>
#include <vector>

namespace heddle::backend {

inline constexpr const char* kTickFunction = "heddle.tick";
inline constexpr const char* kAddressTable = "heddle.addresses";

/// A place at which optimised code can take over.
struct Site {
  llvm::Function* function;
  /// Null for the function's entry.
  llvm::BasicBlock* loop_head;
  /// The site of the enclosing loop, or else of the function's entry.
  std::optional<uint32_t> parent;
};

class Tiers {
 public:
  /// Keeps `source`, which must outlive this, as the original of both tiers.
  explicit Tiers(llvm::Module& source);

  const std::vector<Site>& sites() const { return sites_; }

  /// The variables and functions that the source defines.
  const std::vector<llvm::GlobalObject*>& definitions() const { return definitions_; }
  bool has_stub(const llvm::GlobalObject& definition) const;

  /// Exports only kAddressTable, which has the address of each definition's data or quick code.
  /// Stubs appear in it as numbers, because the JIT's linker takes time in proportion to functions
  /// times imports.
  std::unique_ptr<llvm::Module> make_quick_module(
      llvm::function_ref<uint64_t(llvm::StringRef)> stub_address) const;

  /// Defines only hot_name(site), with copies of callees to inline. `ticks` tells how often a site
  /// has been passed.
  std::unique_ptr<llvm::Module> make_hot_module(uint32_t site,
                                                llvm::function_ref<uint64_t(uint32_t)> ticks) const;
  std::string hot_name(uint32_t site) const;

 private:
  void add_sites(llvm::Function& function);

  llvm::Module& source_;
  std::vector<llvm::GlobalObject*> definitions_;
  /// The sites of a function are adjacent, its entry first.
  std::vector<Site> sites_;
  llvm::DenseMap<const llvm::Function*, uint32_t> entry_sites_;
};

}  // namespace heddle::backend
