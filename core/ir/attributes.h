// The arguments of a node that are known before a run.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/ir/dtype.h"
#include "core/ir/shape.h"
#include "core/ir/tensor.h"

namespace thaw {

class Attribute {
 public:
  using Content = std::variant<int64_t, double, std::string, Ints, std::vector<double>,
                               std::vector<std::string>, DType, Tensor>;

  Attribute(std::string_view name, bool value);  // Held as 0 or 1.
  Attribute(std::string_view name, int value);
  Attribute(std::string_view name, int64_t value);
  Attribute(std::string_view name, double value);
  Attribute(std::string_view name, const char* value);
  Attribute(std::string_view name, std::string_view value);
  Attribute(std::string_view name, const Ints& value);
  Attribute(std::string_view name, const std::vector<double>& value);
  Attribute(std::string_view name, const std::vector<std::string>& value);
  Attribute(std::string_view name, DType value);
  Attribute(std::string_view name, const Tensor& value);

  // Out of line, to keep the many files that build nodes quick to compile.
  Attribute(const Attribute& other);
  Attribute(Attribute&& other) noexcept;
  Attribute& operator=(const Attribute& other);
  Attribute& operator=(Attribute&& other) noexcept;
  ~Attribute();

  const std::string& name() const { return name_; }
  const Content& content() const { return content_; }

 private:
  std::string name_;
  Content content_;
};

// Kept in order of name. A getter refuses an attribute that is missing or of another kind.
class Attributes {
 public:
  Attributes();
  Attributes(std::initializer_list<Attribute> attributes);
  Attributes(const Attributes& other);
  Attributes(Attributes&& other) noexcept;
  Attributes& operator=(const Attributes& other);
  Attributes& operator=(Attributes&& other) noexcept;
  ~Attributes();

  bool Has(std::string_view name) const;
  int64_t Int(std::string_view name) const;
  // False when missing.
  bool Bool(std::string_view name) const;
  double Float(std::string_view name) const;
  const std::string& String(std::string_view name) const;
  const Ints& IntList(std::string_view name) const;
  const std::vector<double>& FloatList(std::string_view name) const;
  const std::vector<std::string>& StringList(std::string_view name) const;
  DType ElementType(std::string_view name) const;
  const Tensor& TensorValue(std::string_view name) const;

  // A copy in which `attribute` is added or replaced.
  Attributes With(const Attribute& attribute) const;

  const std::vector<Attribute>& all() const { return all_; }
  friend bool operator==(const Attributes& a, const Attributes& b);

 private:
  std::vector<Attribute> all_;
};

}  // namespace thaw
