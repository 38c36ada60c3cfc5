// Module in terms of LLVM.
#include "ruby/ir/module.h"

#include <llvm/IR/IRBuilder.h>

#include "backend/backend.h"
#include "ruby/ir/module_state.h"

namespace heddle::ruby::ir {

Module::Module(llvm::LLVMContext& context, std::string_view name)
    : state_(std::make_unique<State>(context, name)) {
  state_->byte_pool = declare_table("bytes");
  state_->word_pool = declare_table("words");
}

Module::~Module() = default;

Value Module::word(int64_t number) const { return llvm::ConstantInt::get(state_->word, number); }

Value Module::real(double number) const { return llvm::ConstantFP::get(state_->real, number); }

Value Module::truth(bool condition) const {
  return llvm::ConstantInt::getBool(state_->module->getContext(), condition);
}

Value Module::address(Function function) { return function; }

Value Module::offset(Value address, int64_t bytes) const {
  return llvm::ConstantExpr::getGetElementPtr(llvm::Type::getInt8Ty(address->getContext()),
                                              llvm::cast<llvm::Constant>(address), word(bytes));
}

Function Module::add_function(std::string_view name, size_t parameter_count, Effort effort,
                              std::string_view poll_handler) {
  const std::vector<llvm::Type*> parameters(parameter_count, state_->word);
  Function function =
      llvm::Function::Create(llvm::FunctionType::get(state_->word, parameters, false),
                             llvm::GlobalValue::InternalLinkage, name, *state_->module);
  function->addFnAttr("heddle-interrupt-handler", poll_handler);
  function->addFnAttr("heddle-non-pointer-bits", "7");
  if (effort == Effort::Minimal) function->addFnAttr(backend::kColdAttribute);
  if (effort == Effort::OptimizeApart) function->addFnAttr(llvm::Attribute::NoInline);
  // The inliner also counts the calls on the rare paths, which outnumber the rest.
  if (effort == Effort::OptimizeAndInline) function->addFnAttr("function-inline-threshold", "1500");
  if (effort == Effort::AlwaysInline) function->addFnAttr(llvm::Attribute::AlwaysInline);
  return function;
}

void Module::add_main(const Routine& start, Value image) {
  llvm::IRBuilder<> code(state_->module->getContext());
  Function main = llvm::Function::Create(
      llvm::FunctionType::get(code.getInt32Ty(), {code.getInt32Ty(), state_->pointer}, false),
      llvm::GlobalValue::ExternalLinkage, "main", *state_->module);
  main->addFnAttr(backend::kColdAttribute);
  main->addFnAttr("heddle-no-safepoints");
  code.SetInsertPoint(llvm::BasicBlock::Create(code.getContext(), "", main));
  code.CreateCall(state_->module->getOrInsertFunction(start.name, code.getVoidTy(), state_->pointer,
                                                      code.getInt32Ty(), state_->pointer),
                  {image, main->getArg(0), main->getArg(1)});
  code.CreateRet(code.getInt32(0));
}

Value Module::add_bytes(std::string_view bytes) {
  std::string& pool = state_->bytes;
  const size_t start = pool.size();
  pool += bytes;
  pool.resize(llvm::alignTo(pool.size() + 1, sizeof(uint64_t)));
  return offset(state_->byte_pool, start);
}

Value Module::add_words(std::span<const Value> words) {
  const size_t start = state_->words.size();
  state_->words.insert(state_->words.end(), words.begin(), words.end());
  return offset(state_->word_pool, start * sizeof(uint64_t));
}

Value Module::declare_table(std::string_view name) {
  return new llvm::GlobalVariable(*state_->module, state_->word, false,
                                  llvm::GlobalValue::ExternalLinkage, nullptr, name);
}

void Module::define_table(Value declared, std::span<const Value> words) {
  state_->define(declared, state_->row(words));
}

std::unique_ptr<llvm::Module> Module::finish() {
  state_->define(state_->byte_pool,
                 llvm::ConstantDataArray::getString(state_->word->getContext(), state_->bytes));
  define_table(state_->word_pool, state_->words);
  // Only now, because constants that refer to the declarations were in hand until here.
  for (const auto& [declared, defined] : state_->replacements) {
    declared->replaceAllUsesWith(defined);
    declared->eraseFromParent();
  }
  state_->debug.finalize();
  return std::move(state_->module);
}

}  // namespace heddle::ruby::ir
