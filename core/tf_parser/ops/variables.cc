// Variables. See Resources for how reads and writes become plain values.
#include <array>

#include "core/tf_parser/direct.h"
#include "core/tf_parser/importer.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

Resources& StateOf(OpContext& op) { return op.importer().resources(); }

template <Resources::Kind kKind>
Values Declare(OpContext& op) {
  return {StateOf(op).Declare(op, kKind)};
}

Values Read(OpContext& op) { return {op.Input(0)}; }

// The ops on references give the reference back; no one asks those on resources for an output.
Values Store(OpContext& op, Value value) {
  StateOf(op).Write(op.RawInput(0), {value});
  return {op.RawInput(0)};
}

Values Assign(OpContext& op) { return Store(op, op.Input(1)); }
Values AssignAdd(OpContext& op) { return Store(op, op.Input(0) + op.Input(1)); }
Values AssignSub(OpContext& op) { return Store(op, op.Input(0) - op.Input(1)); }

Values IsInitialized(OpContext& op) {
  return {op.Scalar(DType::kBool, StateOf(op).IsInitialized(op.RawInput(0)) ? 1 : 0)};
}

Values VariableShape(OpContext& op) {
  return {Cast(ShapeOf(op.Input(0)), op.ElementType("out_type", DType::kInt32))};
}

constexpr std::array kTranslators = std::to_array<Translator>({
    {.ops = "VarHandleOp", .translate = Declare<Resources::Kind::kVariable>},
    {.ops = "Variable VariableV2", .translate = Declare<Resources::Kind::kReference>},
    {.ops = "TemporaryVariable", .translate = Declare<Resources::Kind::kTemporary>},
    {.ops = "ReadVariableOp DestroyTemporaryVariable", .translate = Read},
    {.ops = "Assign AssignVariableOp", .translate = Assign, .takes_unknown = true},
    {.ops = "AssignAdd AssignAddVariableOp", .translate = AssignAdd},
    {.ops = "AssignSub AssignSubVariableOp", .translate = AssignSub},
    {.ops = "IsVariableInitialized VarIsInitializedOp", .translate = IsInitialized},
    {.ops = "VariableShape", .translate = VariableShape},
    {.ops = "DisableCopyOnRead", .translate = Nothing},
});

}  // namespace

Translators VariablesTranslators() { return kTranslators; }

}  // namespace thaw::tf
