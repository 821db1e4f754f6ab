#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <random>

#include "absl/strings/escaping.h"
#include "core/base/text.h"
#include "core/ir/ops/complex.h"
#include "core/ir/ops/control.h"
#include "core/ir/text_form.h"

namespace thaw {
namespace {

using Tokens = std::vector<std::string_view>;

[[noreturn]] void Fail(std::string_view message) { Refuse(Code::kMalformedModel, message); }

// Words, numbers, %names, $symbols, quoted strings, "...", and single marks.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) { Take(); }

  // Empty at the end.
  std::string_view next() const { return next_; }

  std::string_view Take() {
    const std::string_view taken = next_;
    taken_at_ = end_ - taken.size();
    while (At(end_) == '#' || std::isspace(At(end_)) != 0) {
      end_ = At(end_) == '#' ? std::min(text_.find('\n', end_), text_.size()) : end_ + 1;
    }
    const size_t start = end_;
    end_ = std::min(EndOfToken(start), text_.size());
    next_ = text_.substr(start, end_ - start);
    return taken;
  }

  bool Accept(std::string_view token) {
    if (next_ != token) return false;
    Take();
    return true;
  }

  void Expect(std::string_view token) {
    const std::string_view found = Take();
    if (found != token) Fail(Cat("expected '", token, "' and not '", Escaped(found), "'"));
  }

  // Of the token last taken.
  std::string Position() const {
    const std::string_view before = text_.substr(0, taken_at_);
    return Cat("line ", std::count(before.begin(), before.end(), '\n') + 1, ", column ",
               before.size() - before.rfind('\n'));
  }

 private:
  unsigned char At(size_t position) const { return position < text_.size() ? text_[position] : 0; }

  size_t EndOfToken(size_t start) const {
    const auto in_word = [](unsigned char c) {
      return std::isalnum(c) != 0 ||
             std::string_view("_.+-%$").find(static_cast<char>(c)) != std::string_view::npos;
    };
    size_t end = start + 1;
    if (At(start) == '"') {
      while (end < text_.size() && At(end) != '"') end += At(end) == '\\' ? 2 : 1;
      return end + 1;
    }
    while (in_word(At(start)) && in_word(At(end))) ++end;
    return end;
  }

  std::string_view text_;
  std::string_view next_;
  size_t end_ = 0;
  size_t taken_at_ = 0;
};

template <typename Number>
std::optional<Number> AsNumber(std::string_view token) {
  Number number = 0;
  const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), number);
  if (error != std::errc() || end != token.data() + token.size()) return std::nullopt;
  return number;
}

bool IsBool(std::string_view token) { return token == "true" || token == "false"; }

int64_t Integer(std::string_view token) {
  if (IsBool(token)) return token == "true" ? 1 : 0;
  if (const auto number = AsNumber<int64_t>(token)) return *number;
  if (const auto number = AsNumber<uint64_t>(token)) return static_cast<int64_t>(*number);
  Fail(Cat("'", Escaped(token), "' is not an integer"));
}

double Real(std::string_view token) {
  if (const auto number = AsNumber<double>(token)) return *number;
  Fail(Cat("'", Escaped(token), "' is not a number"));
}

std::string Unquoted(std::string_view token) {
  std::string text;
  if (token.size() < 2 || token.front() != '"' || token.back() != '"' ||
      !absl::CUnescape({token.data() + 1, token.size() - 2}, &text)) {
    Fail(Cat("'", Escaped(token), "' is not a string"));
  }
  return text;
}

std::string Name(std::string_view token) {
  return token.starts_with('"') ? Unquoted(token) : std::string(token);
}

template <typename Item>
std::vector<Item> Each(const Tokens& tokens, Item (*read)(std::string_view)) {
  std::vector<Item> items(tokens.size());
  std::transform(tokens.begin(), tokens.end(), items.begin(), read);
  return items;
}

// The element type of literals that are written without one.
DType PlainType(const Tokens& tokens) {
  if (tokens.empty()) return DType::kInt64;
  if (IsBool(tokens[0])) return DType::kBool;
  if (tokens[0].starts_with('"')) return DType::kString;
  const auto is_integer = [](std::string_view token) {
    return AsNumber<int64_t>(token).has_value();
  };
  return std::all_of(tokens.begin(), tokens.end(), is_integer) ? DType::kInt64 : DType::kFloat32;
}

// A complex element is two numbers.
Tensor FromReals(DType type, const Ints& dims, const std::vector<double>& values) {
  if (!IsComplex(type)) return Tensor::FromDoubles(type, dims, values);
  const DType part = PartType(type);
  const Tensor parts = Tensor::FromDoubles(part, {static_cast<int64_t>(values.size())}, values);
  return Tensor::View(type, dims, parts.Bytes());
}

Tensor FromTokens(DType type, const Ints& dims, const Tokens& tokens) {
  const size_t count = IsComplex(type) ? tokens.size() / 2 : tokens.size();
  if (count != 1 && count != Product(dims)) Fail("the values do not fill the shape");
  const Ints stored = count == Product(dims) ? dims : Ints();
  if (type == DType::kString) {
    return Tensor::FromStrings(stored, Each(tokens, Unquoted)).BroadcastTo(dims);
  }
  return (IsFloat(type) || IsComplex(type) ? FromReals(type, stored, Each(tokens, Real))
                                           : Tensor::FromInts(type, stored, Each(tokens, Integer)))
      .BroadcastTo(dims);
}

class Parser {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): arbitrary values are the same on every run.
  Parser(std::string_view text, Module& module) : lexer_(text), module_(module) {}

  void Parse() {
    try {
      ReadGraph(module_.main());
      lexer_.Expect("");
    } catch (const Refusal& refusal) {
      Refuse(refusal.diagnostic().code, Cat(lexer_.Position(), ": ", refusal.what()));
    }
  }

 private:
  // NOLINTBEGIN(misc-no-recursion): as deep as bodies nest, which is limited.
  void ReadGraph(Graph& graph) {
    if (++depth_ > module_.limits().max_nesting + 1) Fail("bodies are nested too deeply");
    const BuildScope scope(graph);
    const auto read_label = [&](std::vector<std::string>& names) {
      if (graph.parent() != nullptr) return;
      names.push_back(lexer_.Accept("as") ? Unquoted(lexer_.Take()) : "");
    };
    while (!lexer_.Accept("return")) {
      if (!lexer_.Accept("input")) {
        ReadStatement();
        continue;
      }
      const std::string_view name = ReadValueName();
      lexer_.Expect(":");
      values_[name] = graph.AddParameter(ReadType());
      read_label(module_.input_names);
    }
    Values results;
    while (!lexer_.next().empty() && lexer_.next() != "}") {
      if (!results.empty()) lexer_.Expect(",");
      results.push_back(ReadOperand(lexer_.Take()));
      read_label(module_.output_names);
    }
    graph.SetResults(results);
    --depth_;
  }

  void ReadStatement() {
    Tokens names;
    Types types;
    do {
      names.push_back(ReadValueName());
      if (lexer_.Accept(":")) types.push_back(ReadType());
    } while (lexer_.Accept(","));
    if (!types.empty() && types.size() != names.size()) Fail("all results or none have a type");
    lexer_.Expect("=");
    const std::string_view first = lexer_.Take();
    const Values results =
        lexer_.next() == "(" ? ReadNode(first, types).outputs() : Values{ReadOperand(first)};
    if (results.size() != names.size()) Fail(Cat(first, " has ", results.size(), " results"));
    for (size_t i = 0; i < names.size(); ++i) values_[names[i]] = results[i];
  }

  Node& ReadNode(std::string_view op_name, const Types& types) {
    const OpDef* op = FindOp(op_name);
    if (op == nullptr) Fail(Cat("there is no op '", Escaped(op_name), "'"));
    Values inputs;
    Attributes attributes;
    lexer_.Expect("(");
    ReadList(")", [&] {
      const std::string_view first = lexer_.Take();
      if (lexer_.Accept("=")) {
        attributes = attributes.With(ReadAttribute(Name(first)));
      } else {
        inputs.push_back(ReadOperand(first));
      }
    });
    std::vector<Graph*> bodies;
    while (lexer_.Accept("{")) {
      bodies.push_back(&module_.NewBody());
      ReadGraph(*bodies.back());
      lexer_.Expect("}");
    }
    if (types.empty() && op->infer == nullptr) Fail(Cat("the results of ", op_name, " need types"));
    return module_.NewNode(*op, inputs, attributes, bodies,
                           types.empty() ? std::nullopt : std::optional(types));
  }
  // NOLINTEND(misc-no-recursion)

  void ReadList(std::string_view closing, absl::FunctionRef<void()> read_item) {
    if (lexer_.Accept(closing)) return;
    do {
      read_item();
    } while (lexer_.Accept(","));
    lexer_.Expect(closing);
  }

  Tokens ReadTokens(std::string_view closing) {
    Tokens tokens;
    ReadList(closing, [&] { tokens.push_back(lexer_.Take()); });
    return tokens;
  }

  std::string_view ReadValueName() {
    const std::string_view name = lexer_.Take();
    if (!name.starts_with('%')) Fail(Cat("expected a %name and not '", Escaped(name), "'"));
    return name;
  }

  Value ReadOperand(std::string_view first) {
    if (first.starts_with('%')) {
      const auto found = values_.find(first);
      if (found == values_.end()) Fail(Cat(first, " is not defined"));
      return found->second;
    }
    if (const std::optional<DType> type = ParseDType(first)) {
      return Constant(module_, ReadElements(*type, lexer_.Accept("[") ? ReadSizes() : Ints()));
    }
    const Tokens tokens = first == "[" ? ReadTokens("]") : Tokens{first};
    const Ints dims = first == "[" ? Ints{static_cast<int64_t>(tokens.size())} : Ints();
    return Constant(module_, FromTokens(PlainType(tokens), dims, tokens));
  }

  Ints ReadSizes() {
    Ints sizes = Each(ReadTokens("]"), Integer);
    if (!Shape::Of(sizes).is_static()) Fail("a size is negative");
    return sizes;
  }

  Tensor ReadElements(DType type, const Ints& dims) {
    lexer_.Expect("{");
    const Tokens tokens = ReadTokens("}");
    if (tokens != Tokens{"..."}) return FromTokens(type, dims, tokens);
    if (type == DType::kString) return Tensor::Zeros(type, dims);
    if (Product(dims) > Tensor::kMaxMaterialized) Fail("the constant is too large to make up");
    // Reals from -1 to 1; integers are 0 or 1, and so serve as indices.
    std::vector<double> values(Product(dims) * (IsComplex(type) ? 2 : 1));
    const bool is_real = IsFloat(type) || IsComplex(type);
    for (double& value : values) {
      const auto drawn = static_cast<int>(arbitrary_() % 2001);
      value = is_real ? (drawn - 1000) / 1000.0 : drawn % 2;
    }
    return FromReals(type, dims, values);
  }

  Attribute ReadAttribute(std::string_view name) {
    const std::string_view first = lexer_.Take();
    if (first == "float" && lexer_.Accept("[")) return {name, Each(ReadTokens("]"), Real)};
    if (const std::optional<DType> type = ParseDType(first)) {
      const bool has_dims = lexer_.Accept("[");
      const Ints dims = has_dims ? ReadSizes() : Ints();
      if (lexer_.next() == "{") return {name, ReadElements(*type, dims)};
      return has_dims ? Attribute(name, std::vector<std::string>()) : Attribute(name, *type);
    }
    const bool is_list = first == "[";
    const Tokens tokens = is_list ? ReadTokens("]") : Tokens{first};
    switch (PlainType(tokens)) {
      case DType::kString:
        return is_list ? Attribute(name, Each(tokens, Unquoted)) : Attribute(name, Unquoted(first));
      case DType::kFloat32:
        return is_list ? Attribute(name, Each(tokens, Real)) : Attribute(name, Real(first));
      default:
        return is_list ? Attribute(name, Each(tokens, Integer)) : Attribute(name, Integer(first));
    }
  }

  Type ReadType() {
    if (!lexer_.Accept("list")) return ReadTensorType();
    lexer_.Expect("<");
    const bool has_elements = !lexer_.Accept("unset");
    Type type = ReadTensorType();
    lexer_.Expect(">");
    lexer_.Expect("[");
    type.list = {.length = ReadDim(), .has_elements = has_elements};
    lexer_.Expect("]");
    return type;
  }

  Type ReadTensorType() {
    const std::string_view name = lexer_.Take();
    const std::optional<DType> dtype = ParseDType(name);
    if (!dtype) Fail(Cat("there is no element type '", Escaped(name), "'"));
    Type type = {.dtype = *dtype};
    lexer_.Expect("[");
    if (lexer_.Accept("*")) {
      lexer_.Expect("]");
    } else {
      type.shape = ReadDims("]");
    }
    Lexer ahead = lexer_;
    if (ahead.Accept("=") && ahead.Accept("{")) {
      lexer_ = ahead;
      type.contents = ReadDims("}");
    }
    if (lexer_.Accept("@")) type.quantization = ReadQuantization();
    return type;
  }

  std::shared_ptr<const Quantization> ReadQuantization() {
    Attributes fields = {{"axis", 0}};
    lexer_.Expect("(");
    ReadList(")", [&] {
      const std::string_view name = lexer_.Take();
      lexer_.Expect("=");
      fields = fields.With(ReadAttribute(name));
    });
    return std::make_shared<const Quantization>(
        Quantization{.scales = fields.FloatList("scales"),
                     .zero_points = fields.IntList("zero_points"),
                     .axis = static_cast<int>(fields.Int("axis"))});
  }

  Dims ReadDims(std::string_view closing) {
    Dims dims;
    ReadList(closing, [&] { dims.push_back(ReadDim()); });
    return dims;
  }

  Dim ReadDim() {
    if (lexer_.Accept("?")) return {};
    Dim dim = 1;
    do {
      const std::string_view token = lexer_.Take();
      if (const auto number = AsNumber<int64_t>(token)) {
        dim = dim * *number;
        continue;
      }
      if (token.size() <= 1 && std::isalpha(token.empty() ? 0 : token[0] & 0x7f) == 0) {
        Fail(Cat("expected a dimension and not '", Escaped(token), "'"));
      }
      const auto [entry, is_new] = symbols_.try_emplace(token);
      if (is_new) entry->second = module_.NewSymbol(token.starts_with('$') ? "" : Name(token));
      dim = dim * entry->second;
    } while (lexer_.Accept("*"));
    return dim;
  }

  Lexer lexer_;
  Module& module_;
  int depth_ = 0;
  std::map<std::string_view, Value> values_;
  std::map<std::string_view, Dim> symbols_;
  std::minstd_rand arbitrary_;
};

}  // namespace

void ParseText(std::string_view text, Module& module) { Parser(text, module).Parse(); }

}  // namespace thaw
