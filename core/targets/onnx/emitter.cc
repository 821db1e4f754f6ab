#include "core/targets/onnx/emitter.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"
#include "core/ir/builder.h"
#include "core/targets/onnx/target.h"

namespace thaw::onnx {

const OpDef kOnnxNode = {.name = "Onnx", .min_inputs = 0, .max_inputs = kAnyInputs};

bool Emitter::CanReach(int opset) const { return opset <= opset_ || options_.opset == 0; }

void Emitter::RequireOpset(int opset, std::string_view what) const {
  if (opset <= opset_) return;
  if (CanReach(opset)) throw LaterOpset{opset};
  Refuse(Code::kUnsupportedByTarget, Cat(what, " needs opset ", opset),
         Cat("pass --opset ", opset, " or later, or leave --opset out"));
}

bool Emitter::Allows(std::string_view domain) const {
  const std::vector<std::string>& extra = options_.extra_domains;
  return domain.empty() || domain == kMlDomain ||
         std::find(extra.begin(), extra.end(), domain) != extra.end();
}

Values Emitter::As(std::string_view op_type, const Values& inputs, const Attributes& attributes) {
  return EmitAll(op_type, inputs, attributes, result_types());
}

Value Emitter::Emit(std::string_view op_type, const Values& inputs, const Attributes& attributes,
                    Type result) {
  return EmitAll(op_type, inputs, attributes, {std::move(result)})[0];
}

Values Emitter::EmitAll(std::string_view op_type, const Values& inputs,
                        const Attributes& attributes, Types results) {
  size_t count = inputs.size();
  while (count > 0 && !inputs[count - 1]) --count;
  Values present;
  Ints absent;
  for (size_t i = 0; i < count; ++i) {
    if (inputs[i]) {
      present.push_back(inputs[i]);
    } else {
      absent.push_back(static_cast<int64_t>(i));
    }
  }
  Attributes all = attributes.With({"_op", op_type});
  if (!absent.empty()) all = all.With({"_absent", absent});
  return node_.module()
      .NewNode(kOnnxNode, present, std::move(all), {}, std::move(results))
      .outputs();
}

Values Emitter::EmitIn(std::string_view domain, int version, std::string_view op_type,
                       const Values& inputs, const Attributes& attributes, Types results) {
  if (!Allows(domain)) {
    Refuse(Code::kUnsupportedByTarget,
           Cat("standard ONNX cannot express the node; ", domain, " has ", op_type),
           Cat("pass --extra-domain ", domain, " if the runtime has that domain"));
  }
  return EmitCustom(domain, version, op_type, inputs, attributes, std::move(results));
}

Values Emitter::EmitCustom(std::string_view domain, int version, std::string_view op_type,
                           const Values& inputs, const Attributes& attributes, Types results) {
  if (domain.empty()) return EmitAll(op_type, inputs, attributes, std::move(results));
  int& imported = domains_[std::string(domain)];
  imported = std::max(imported, version);
  return EmitAll(op_type, inputs, attributes.With({"_domain", domain}), std::move(results));
}

Values Emitter::EmitWithBodies(std::string_view op_type, const Values& inputs, Types results) {
  return EmitAll(op_type, inputs, {{"_bodies", int64_t{node_.id()}}}, std::move(results));
}

Value Emitter::Barrier(Value x) { return Emit("Max", {x}, {}, x.type()); }

Types Emitter::result_types() const {
  Types types;
  types.reserve(node_.output_count());
  for (int i = 0; i < node_.output_count(); ++i) types.push_back(node_.output(i).type());
  return types;
}

Value Emitter::Vector(const Ints& values) const {
  return Constant(node_.module(), Tensor::Vector(values));
}

}  // namespace thaw::onnx
