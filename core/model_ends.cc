#include "core/model_ends.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.h"
#include "core/ir/ops.h"

namespace thaw {
namespace {

// A layout shows within a few nodes or not at all.
constexpr int kLayoutReach = 64;

void Rename(std::vector<std::string>& names, const std::vector<std::string>& new_names,
            std::string_view side) {
  if (new_names.empty()) return;
  if (new_names.size() != names.size()) {
    Refuse(Code::kInvalidOption,
           Cat(new_names.size(), " new names were given for ", names.size(), " ", side, ": ",
               Join(names)),
           "give one name for each, in that order");
  }
  names = new_names;
}

bool IsImageOp(const Node& node) {
  return node.Is(op::kConv) || node.Is(op::kConvTranspose) || node.Is(op::kMaxPool) ||
         node.Is(op::kAvgPool);
}

// Whether the node's result has the axes of `operand`, in their order.
bool KeepsAxes(const Node& node, Value operand) {
  const AxisUse axes = node.op().axes;
  return axes != AxisUse::kFixed && axes != AxisUse::kReducesAxes && operand.has_rank() &&
         node.output().has_rank() && node.output().rank() == operand.rank();
}

// `axes[i]` is the axis of a channels-first image that axis i of the tensor is.
std::string LayoutName(const Ints& axes) {
  if (axes.size() > 5) return {};
  const std::string letters = "NC" + std::string("DHW").substr(5 - axes.size());
  std::string name;
  for (const int64_t axis : axes) name += letters[axis];
  return name;
}

}  // namespace

void DropUnusedInputs(Module& module, const std::vector<std::string>& droppable) {
  const std::set<std::string_view> names(droppable.begin(), droppable.end());
  Graph& main = module.main();
  main.Sweep();
  for (auto i = static_cast<int>(main.parameters().size()); i-- > 0;) {
    if (!main.parameters()[i].uses().empty() || !names.contains(module.input_names[i])) continue;
    std::erase_if(module.input_defaults,
                  [&](const auto& entry) { return entry.first == module.input_names[i]; });
    main.RemoveParameter(i);
    module.input_names.erase(module.input_names.begin() + i);
  }
}

void RenameEnds(Module& module, const std::vector<std::string>& inputs,
                const std::vector<std::string>& outputs) {
  const std::vector<std::string> before = module.input_names;
  Rename(module.input_names, inputs, "inputs");
  Rename(module.output_names, outputs, "outputs");
  for (auto& [name, value] : module.input_defaults) {
    name = module.input_names[std::find(before.begin(), before.end(), name) - before.begin()];
  }
  std::map<std::string_view, Value> named;
  const auto claim = [&](const std::vector<std::string>& names, const Values& values) {
    std::set<std::string_view> own;
    for (size_t i = 0; i < names.size(); ++i) {
      const bool is_clear = own.insert(names[i]).second &&
                            named.try_emplace(names[i], values[i]).first->second == values[i];
      if (!is_clear || names[i].empty() || Escaped(names[i]) != names[i]) {
        Refuse(Code::kInvalidOption,
               Cat("the name '", names[i],
                   is_clear ? "' is empty or not plain text" : "' stands for two tensors"),
               "give others with --rename-inputs or --rename-outputs");
      }
    }
  };
  claim(module.input_names, module.main().parameters());
  claim(module.output_names, module.main().results());
}

std::string LayoutOfInput(Value input) {
  if (!input.has_rank()) return {};
  // Each value with the input's axis that each of its axes is.
  std::vector<std::pair<Value, Ints>> reached = {{input, Iota(0, input.rank())}};
  for (size_t i = 0; i < reached.size(); ++i) {
    const auto [value, axes] = reached[i];
    for (const Use& use : value.uses()) {
      const Node& user = *use.user;
      if (IsImageOp(user) && use.operand == 0) return LayoutName(Inverse(axes));
      if (reached.size() >= kLayoutReach) continue;
      if (user.Is(op::kTranspose)) {
        reached.emplace_back(user.output(), Permuted(axes, user.attrs().IntList("perm")));
      } else if (KeepsAxes(user, value)) {
        reached.emplace_back(user.output(), axes);
      }
    }
  }
  return {};
}

std::string LayoutOfOutput(Value output) {
  if (!output.has_rank()) return {};
  // The axis of `output`, as it moves up, that each axis of the real output is.
  Ints axes = Iota(0, output.rank());
  for (int steps = 0; steps < kLayoutReach; ++steps) {
    const Node& node = output.node();
    if (IsImageOp(node)) return LayoutName(axes);
    const auto operand = std::find_if(node.inputs().begin(), node.inputs().end(), [&](Value input) {
      return input.constant() == nullptr && (node.Is(op::kTranspose) || KeepsAxes(node, input));
    });
    if (operand == node.inputs().end()) break;
    if (node.Is(op::kTranspose)) axes = Permuted(node.attrs().IntList("perm"), axes);
    output = *operand;
  }
  return {};
}

}  // namespace thaw
