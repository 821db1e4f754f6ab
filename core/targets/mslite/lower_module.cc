#include "core/targets/mslite/lower_module.h"

#include <set>

#include "core/ir/ops.h"
#include "core/targets/lowering_walk.h"
#include "core/targets/mslite/lower_node.h"

namespace thaw::mslite {
namespace {

class Walk : public LoweringWalk {
 public:
  explicit Walk(Module& module) : LoweringWalk(module, kPrimitive) {}

  bool Run() && {
    Values results = module().main().results();
    for (Value& result : results) result = Visit(result);
    if (!Finish()) return false;
    module().main().SetResults(results);
    return true;
  }

 private:
  Values Replacements(const Node& node) override {
    if (node.Is(op::kConstant)) return {};
    return LowerNode(node);
  }

  void Keep(Node& node) override {
    if (!node.Is(kPrimitive)) return;
    for (int i = 0; i < node.input_count(); ++i) node.SetInput(i, Final(node.input(i)));
  }
};

}  // namespace

bool LowerModule(Module& module) {
  // Lowerings count a value's uses, so no unused node may be left.
  module.main().Sweep();
  return Walk(module).Run();
}

}  // namespace thaw::mslite
