#include "core/ir/text_form.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <unordered_map>

#include "absl/strings/escaping.h"
#include "core/base/text.h"
#include "core/ir/ops/complex.h"
#include "core/ir/ops/control.h"

namespace thaw {
namespace {

constexpr int64_t kMaxPrintedElements = 32;

std::string Quoted(const std::string& text) { return Cat("\"", absl::CEscape(text), "\""); }

// The shortest text that reads back as the same number, and not as an integer.
template <typename Real>
std::string RealText(Real value) {
  if (std::isnan(value)) return "nan";
  std::array<char, 32> buffer{};
  const std::string text(buffer.data(),
                         std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr);
  return text.find_first_of(".ei") == std::string::npos ? text + ".0" : text;
}

std::vector<std::string> ElementTexts(const Tensor& tensor) {
  const DType type = tensor.dtype();
  std::vector<std::string> texts;
  if (type == DType::kString) {
    for (const std::string& text : tensor.Strings()) texts.push_back(Quoted(text));
  } else if (IsComplex(type)) {
    const DType part = PartType(type);
    for (double value : Tensor::View(part, {2 * tensor.size()}, tensor.Bytes()).Doubles()) {
      texts.push_back(RealText(value));
    }
  } else if (IsFloat(type)) {
    for (double value : tensor.Doubles()) {
      texts.push_back(type == DType::kFloat64 ? RealText(value)
                                              : RealText(static_cast<float>(value)));
    }
  } else if (type == DType::kBool) {
    for (int64_t value : tensor.Integers()) texts.emplace_back(value != 0 ? "true" : "false");
  } else {
    for (int64_t value : tensor.Integers()) {
      texts.push_back(IsSigned(type) ? Cat(value) : Cat(static_cast<uint64_t>(value)));
    }
  }
  return texts;
}

bool IsElided(const Tensor& tensor) {
  return tensor.size() > kMaxPrintedElements &&
         (IsComplex(tensor.dtype()) || tensor.stored_size() > 1);
}

std::string TypedText(const Tensor& tensor) {
  std::string elements = "...";
  if (!IsElided(tensor)) {
    const bool is_fill = tensor.size() > kMaxPrintedElements;
    elements = Join(ElementTexts(is_fill ? tensor.Take({}, Ints{0}) : tensor), ",");
  }
  return Cat(ToString(tensor.dtype()), tensor.rank() == 0 ? "" : ToString(tensor.dims()), "{",
             elements, "}");
}

std::string ConstantText(const Tensor& tensor) {
  const DType type = tensor.dtype();
  const bool is_plain = type == DType::kInt64 || type == DType::kFloat32 || type == DType::kBool;
  if (!is_plain || tensor.rank() > 1 || tensor.size() == 0 || tensor.size() > kMaxPrintedElements) {
    return TypedText(tensor);
  }
  const std::string elements = Join(ElementTexts(tensor), ",");
  return tensor.rank() == 0 ? elements : Cat("[", elements, "]");
}

struct AttributeText {
  std::string operator()(int64_t value) const { return Cat(value); }
  std::string operator()(double value) const { return RealText(value); }
  std::string operator()(const std::string& value) const { return Quoted(value); }
  std::string operator()(DType value) const { return std::string(ToString(value)); }
  std::string operator()(const Tensor& value) const { return TypedText(value); }
  std::string operator()(const Ints& values) const { return ToString(values); }
  std::string operator()(const std::vector<double>& values) const { return List(values, "float"); }
  std::string operator()(const std::vector<std::string>& values) const {
    return List(values, "string");
  }

  template <typename Item>
  std::string List(const std::vector<Item>& items, std::string_view kind) const {
    std::vector<std::string> texts;
    texts.reserve(items.size());
    for (const Item& item : items) texts.push_back((*this)(item));
    return Cat(items.empty() ? kind : "", "[", Join(texts, ","), "]");
  }
};

// In quotes unless it is a plain word.
std::string NameText(const std::string& name) {
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const bool is_word = !name.empty() && std::all_of(name.begin(), name.end(), in_word) &&
                       std::isdigit(static_cast<unsigned char>(name[0])) == 0;
  return is_word ? name : Quoted(name);
}

class Printer {
 public:
  Printer(const Module& module, TypesShown types) : module_(module), types_(types) {}

  std::string Print() && {
    // Large constants come first, since all graphs share them.
    for (const Node* node : module_.main().OrderedWithBodies()) DefineElided(*node);
    DefineElided(module_.main().return_node());
    PrintGraph(module_.main(), "");
    return std::move(text_);
  }

 private:
  void DefineElided(const Node& user) {
    Values used = user.inputs();
    for (const Graph* body : user.bodies()) {
      used.insert(used.end(), body->results().begin(), body->results().end());
    }
    for (Value value : used) {
      if (value.constant() && IsElided(*value.constant()) && !names_.contains(value.id())) {
        text_ += Cat(Define(value), " = ", TypedText(*value.constant()), "\n");
      }
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as bodies nest, which is limited.
  void PrintGraph(const Graph& graph, const std::string& indent) {
    const auto label = [&](const std::vector<std::string>& names, size_t i) {
      const bool has_name = graph.parent() == nullptr && i < names.size() && !names[i].empty();
      return has_name ? " as " + Quoted(names[i]) : "";
    };
    for (size_t i = 0; i < graph.parameters().size(); ++i) {
      text_ += Cat(indent, "input ", Declaration(graph.parameters()[i]),
                   label(module_.input_names, i), "\n");
    }
    for (const Node* node : graph.Ordered()) {
      if (node->Is(op::kConstant)) continue;
      text_ += indent + NodeText(*node);
      for (const Graph* body : node->bodies()) {
        text_ += " {\n";
        PrintGraph(*body, indent + "  ");
        text_ += indent + "}";
      }
      text_ += "\n";
    }
    text_ += indent + "return";
    for (size_t i = 0; i < graph.results().size(); ++i) {
      text_ +=
          Cat(i == 0 ? " " : ", ", OperandText(graph.results()[i]), label(module_.output_names, i));
    }
    text_ += "\n";
  }

  std::string NodeText(const Node& node) {
    std::vector<std::string> results;
    for (Value output : node.outputs()) results.push_back(Declaration(output));
    std::vector<std::string> arguments;
    for (Value input : node.inputs()) arguments.push_back(OperandText(input));
    for (const Attribute& attribute : node.attrs().all()) {
      arguments.push_back(
          Cat(NameText(attribute.name()), "=", std::visit(AttributeText(), attribute.content())));
    }
    return Cat(Join(results), " = ", node.op().name, "(", Join(arguments), ")");
  }

  const std::string& Define(Value value) {
    return names_.emplace(value.id(), Cat("%", names_.size())).first->second;
  }

  std::string Declaration(Value value) {
    return Define(value) + (types_ == TypesShown::kAll ? ": " + TypeText(value.type()) : "");
  }

  // A broken module is printed too, since that is when its text is most wanted.
  std::string OperandText(Value value) const {
    const auto found = names_.find(value.id());
    if (found != names_.end()) return found->second;
    return value.constant() ? ConstantText(*value.constant()) : "%undefined";
  }

  std::string TypeText(const Type& type) {
    std::string text(ToString(type.dtype));
    text += "[" + (type.shape.has_rank() ? DimsText(type.shape.dims()) : "*") + "]";
    if (!type.contents.empty()) text += "={" + DimsText(type.contents) + "}";
    if (type.quantization) {
      text += Cat("@(scales=", AttributeText()(type.quantization->scales),
                  ",zero_points=", ToString(type.quantization->zero_points),
                  ",axis=", type.quantization->axis, ")");
    }
    if (!type.list) return text;
    return Cat("list<", type.list->has_elements ? "" : "unset ", text, ">[",
               DimsText({type.list->length}), "]");
  }

  std::string DimsText(const Dims& dims) {
    std::vector<std::string> texts;
    for (const Dim& dim : dims) {
      std::vector<std::string> factors;
      for (Symbol symbol : dim.symbols()) {
        if (symbol != 0) factors.push_back(SymbolText(symbol));
      }
      std::sort(factors.begin(), factors.end());
      if (factors.empty() || dim.size() != 1) factors.insert(factors.begin(), Cat(dim.size()));
      texts.push_back(dim.is_unknown() ? "?" : Join(factors, "*"));
    }
    return Join(texts, ",");
  }

  std::string SymbolText(Symbol symbol) {
    const std::string name = module_.NameOf(Dim::Of(symbol));
    if (name != "?") return NameText(name);
    return Cat("$", symbols_.emplace(symbol, symbols_.size() + 1).first->second);
  }

  const Module& module_;
  TypesShown types_;
  std::string text_;
  std::unordered_map<uint64_t, std::string> names_;  // By Value::id.
  std::unordered_map<Symbol, size_t> symbols_;
};

}  // namespace

std::string ToText(const Module& module, TypesShown types) {
  return Printer(module, types).Print();
}

std::string ToText(const Tensor& tensor) { return ConstantText(tensor); }

}  // namespace thaw
