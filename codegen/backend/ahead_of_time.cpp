// Compiles a whole program with full optimisation, to an executable or to text.
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/raw_ostream.h>

#include "backend/backend.h"
#include "backend/linker.h"
#include "backend/object_code.h"

namespace heddle::backend {

Program::Program(std::unique_ptr<llvm::LLVMContext> context, std::unique_ptr<llvm::Module> module)
    : context(std::move(context)), module(std::move(module)) {}
Program::Program(Program&& other) noexcept = default;
Program::~Program() = default;

void build_executable(Program program, const std::string& output_path, const Options& options) {
  check_output_path(output_path);
  const Pipeline pipeline(Destination::kExecutable, Effort::kFull, {.polls = options.polls});
  llvm::Module& module = *program.module;
  module.setModuleIdentifier("program");
  pipeline.prepare(module);
  pipeline.optimize(module);
  const ObjectCode code = generate_code(module, pipeline);

  const auto lines = make_line_table_module(code, *program.context);
  pipeline.prepare(*lines);
  link_executable({code.object->getBuffer(), pipeline.emit_object(*lines)->getBuffer()},
                  output_path);
}

std::string emit_llvm(Program program, const Options& options) {
  const Pipeline pipeline(Destination::kExecutable, Effort::kFull, {.polls = options.polls});
  pipeline.prepare(*program.module);
  pipeline.optimize(*program.module);
  std::string text;
  llvm::raw_string_ostream(text) << *program.module;
  return text;
}

}  // namespace heddle::backend
