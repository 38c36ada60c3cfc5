// Each definition stays in one of two copies of the module, and is internal if the other never
// refers to it.
#include "backend/cold_code.h"

#include <llvm/Transforms/Utils/Cloning.h>

namespace heddle::backend {

using namespace llvm;

namespace {

constexpr size_t kFewestInstructionsToMove = 20'000;

bool is_cold(const GlobalValue* definition) {
  if (const auto* function = dyn_cast<Function>(definition)) return function->hasOptNone();
  const auto* variable = dyn_cast<GlobalVariable>(definition);
  return variable != nullptr && !variable->isConstant() && !variable->hasAppendingLinkage();
}

// The prefix keeps the name apart from those of the libraries.
void share_between_objects(GlobalObject& definition) {
  if (!definition.getName().contains('.')) definition.setName("heddle." + definition.getName());
  definition.setLinkage(GlobalValue::ExternalLinkage);
  definition.setVisibility(GlobalValue::HiddenVisibility);
}

void drop_definition(GlobalObject& definition) {
  if (auto* function = dyn_cast<Function>(&definition)) {
    function->deleteBody();
  } else {
    cast<GlobalVariable>(definition).setInitializer(nullptr);
  }
}

}  // namespace

std::unique_ptr<Module> split_off_cold_code(Module& module) {
  size_t size = 0;
  for (const Function& function : module) {
    if (is_cold(&function)) size += function.getInstructionCount();
  }
  if (size < kFewestInstructionsToMove) return nullptr;

  SmallVector<GlobalObject*> internal;
  for (GlobalObject& object : module.global_objects()) {
    if (object.hasLocalLinkage()) internal.push_back(&object);
  }
  for (GlobalObject* definition : internal) share_between_objects(*definition);
  ValueToValueMapTy copies;
  std::unique_ptr<Module> cold = CloneModule(module, copies, is_cold);
  cold->setModuleIdentifier("cold");
  for (GlobalObject& object : module.global_objects()) {
    if (!object.isDeclaration() && is_cold(&object)) drop_definition(object);
  }

  for (GlobalObject* original : internal) {
    GlobalObject* definition = original;
    auto* declaration = cast<GlobalObject>(copies[original]);
    if (definition->isDeclaration()) std::swap(definition, declaration);
    declaration->removeDeadConstantUsers();
    if (!declaration->use_empty()) continue;
    declaration->eraseFromParent();
    definition->setLinkage(GlobalValue::InternalLinkage);
  }
  return cold;
}

}  // namespace heddle::backend
