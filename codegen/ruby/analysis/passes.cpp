// Runs the analyses in order.
#include "ruby/analysis/passes.h"

namespace heddle::ruby {

void analyze(const std::string& path, Goal goal, Facts& facts) {
  find_declarations(path, facts);
  refuse_unsupported_calls(facts);
  classify_blocks(facts);
  lay_out_classes(facts);
  find_captures(facts);
  count_receivers(facts);
  predict_types(facts);
  estimate_heat(facts, goal);
}

}  // namespace heddle::ruby
