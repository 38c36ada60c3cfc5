// Compiles a whole program with full optimisation, to an executable or to text.
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/raw_ostream.h>

#include "backend/backend.h"
#include "backend/cold_code.h"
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
  const std::unique_ptr<llvm::Module> cold = split_off_cold_code(module);

  std::vector<std::unique_ptr<llvm::MemoryBuffer>> objects;
  const auto compile = [&](llvm::Module& part, const Pipeline& steps) {
    steps.optimize(part);
    ObjectCode code = generate_code(part, steps);
    const auto lines = make_line_table_module(code, *program.context);
    pipeline.prepare(*lines);
    objects.push_back(std::move(code.object));
    objects.push_back(pipeline.emit_object(*lines));
  };
  compile(module, pipeline);
  if (cold) compile(*cold, {Destination::kExecutable, Effort::kQuick, {.polls = options.polls}});
  link_executable(objects, output_path);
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
