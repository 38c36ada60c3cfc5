#include "backend/object_code.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "backend/debug_info.h"

namespace heddle::backend {

using namespace llvm;

ObjectCode generate_code(Module& module, const Pipeline& pipeline) {
  ObjectCode code;
  code.code_symbol = ("heddle.code." + module.getName()).str();
  module.setModuleInlineAsm(".text\n.globl " + code.code_symbol + "\n" + code.code_symbol + ":\n");
  for (Function& function : module) {
    if (!function.isDeclaration()) function.setSection(".text");
  }
  const SiteTable sites = describe_code(module);
  code.object = pipeline.emit_object(module);
  code.line_table = sites.encode(*code.object);
  return code;
}

std::unique_ptr<Module> make_line_table_module(const ObjectCode& code, LLVMContext& context) {
  auto module = std::make_unique<Module>("lines", context);
  IRBuilder<> builder(context);
  Constant* words = ConstantDataArray::get(context, code.line_table);
  auto* table = new GlobalVariable(*module, words->getType(), /*isConstant=*/true,
                                   GlobalValue::PrivateLinkage, words, "line_table");
  Function* constructor =
      Function::Create(FunctionType::get(builder.getVoidTy(), false), GlobalValue::InternalLinkage,
                       "register_line_table", *module);
  builder.SetInsertPoint(BasicBlock::Create(context, "", constructor));
  const FunctionCallee add = module->getOrInsertFunction("rb_add_line_table", builder.getVoidTy(),
                                                         builder.getPtrTy(), builder.getPtrTy());
  builder.CreateCall(add,
                     {module->getOrInsertGlobal(code.code_symbol, builder.getInt8Ty()), table});
  builder.CreateRetVoid();
  appendToGlobalCtors(*module, constructor, /*Priority=*/65535);
  return module;
}

}  // namespace heddle::backend
