// Calls, and TensorFlow 2's conditionals and loops.
#include <array>

#include "core/tf_parser/importer.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

Values Arguments(OpContext& op, int first) {
  Values arguments;
  for (int i = first; i < op.input_count(); ++i) {
    arguments.push_back(op.importer().resources().Dereferenced(op.RawInput(i)));
  }
  return arguments;
}

// A scalar is true unless it is zero or empty text; any other tensor, unless it has no elements.
Value Truth(Value x) {
  if (x.dtype() == DType::kUnknown) return x;
  const auto of_scalar = [&] {
    const Value scalar = Reshape(x, Ints());
    return Values{x.dtype() == DType::kBool ? scalar : NotEqual(scalar, 0)};
  };
  return If(Equal(RankOf(x), 0), of_scalar, [&] { return Values{Greater(SizeOf(x), 0)}; })[0];
}

Values ToBool(OpContext& op) { return {Truth(op.Input(0))}; }

Values Call(OpContext& op) {
  return op.importer().Call(op.Attr("f").Function(), Arguments(op, 0), /*is_plain_call=*/true);
}

Values Conditional(OpContext& op) {
  const Values arguments = Arguments(op, 1);
  const auto call = [&](std::string_view branch) {
    return op.importer().Call(op.Attr(branch).Function(), arguments);
  };
  return op.importer().resources().Branch(
      Truth(op.Input(0)), [&] { return call("then_branch"); }, [&] { return call("else_branch"); });
}

Values Case(OpContext& op) {
  const Values arguments = Arguments(op, 1);
  const std::vector<FunctionRef> branches = op.Attr("branches").FunctionList();
  return op.importer().Case(op.Input(0), static_cast<int>(branches.size()),
                            [&](int arm) { return op.importer().Call(branches[arm], arguments); });
}

Values Loop(OpContext& op) {
  Importer& importer = op.importer();
  const FunctionRef body = op.Attr("body").Function();
  const FunctionRef condition = op.Attr("cond").Function();
  std::vector<bool> invariant = importer.PassedThrough(body);
  invariant.resize(op.input_count());
  const auto build_condition = [&](const Values& variables) {
    const Values results = importer.Call(condition, variables);
    if (results.size() != 1)
      Refuse(Code::kMalformedModel, "its condition does not give one result");
    return Truth(results[0]);
  };
  return importer.resources().Loop(
      Arguments(op, 0), invariant, build_condition,
      [&](const Values& variables) { return importer.Call(body, variables); });
}

// The schedule lifts these into conditionals and loops, and no translator sees them.
Values Lifted(OpContext& /*op*/) { Refuse(Code::kInternal, "it was not lifted"); }

constexpr std::array kTranslators = std::to_array<Translator>({
    {.ops = "PartitionedCall StatefulPartitionedCall BatchFunction",
     .translate = Call,
     .takes_unknown = true},
    {.ops = "If StatelessIf", .translate = Conditional, .takes_unknown = true},
    {.ops = "Case StatelessCase", .translate = Case, .takes_unknown = true},
    {.ops = "While StatelessWhile", .translate = Loop, .takes_unknown = true},
    {.ops = "ToBool", .translate = ToBool},
    {.ops = "Switch RefSwitch", .translate = Lifted, .outputs = "output_false output_true"},
    {.ops = "Merge RefMerge",
     .translate = Lifted,
     .outputs = "output value_index",
     .limits = "its inputs are the branches of one condition, or the two ends of a loop"},
    {.ops = "_SwitchN Enter RefEnter Exit RefExit NextIteration RefNextIteration LoopCond",
     .translate = Lifted},
});

}  // namespace

Translators ControlTranslators() { return kTranslators; }

}  // namespace thaw::tf
