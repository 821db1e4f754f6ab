#include "core/ir/attributes.h"

#include <algorithm>

#include "core/base/diagnostic.h"
#include "core/base/text.h"

namespace thaw {
namespace {

const Attribute* Find(const std::vector<Attribute>& all, std::string_view name) {
  for (const Attribute& attribute : all) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

template <typename T>
const T& Get(const std::vector<Attribute>& all, std::string_view name) {
  const Attribute* attribute = Find(all, name);
  const T* value = attribute == nullptr ? nullptr : std::get_if<T>(&attribute->content());
  if (value == nullptr) {
    Refuse(Code::kInternal, Cat("the attribute '", name, "' is missing or of another kind"));
  }
  return *value;
}

void Set(std::vector<Attribute>& all, const Attribute& attribute) {
  const auto place = std::find_if(all.begin(), all.end(), [&](const Attribute& other) {
    return other.name() >= attribute.name();
  });
  if (place != all.end() && place->name() == attribute.name()) {
    *place = attribute;
  } else {
    all.insert(place, attribute);
  }
}

}  // namespace

Attribute::Attribute(std::string_view name, bool value) : Attribute(name, int64_t{value}) {}
Attribute::Attribute(std::string_view name, int value) : Attribute(name, int64_t{value}) {}
Attribute::Attribute(std::string_view name, int64_t value) : name_(name), content_(value) {}
Attribute::Attribute(std::string_view name, double value) : name_(name), content_(value) {}
Attribute::Attribute(std::string_view name, const char* value)
    : Attribute(name, std::string_view(value)) {}
Attribute::Attribute(std::string_view name, std::string_view value)
    : name_(name), content_(std::string(value)) {}
Attribute::Attribute(std::string_view name, const Ints& value) : name_(name), content_(value) {}
Attribute::Attribute(std::string_view name, const std::vector<double>& value)
    : name_(name), content_(value) {}
Attribute::Attribute(std::string_view name, const std::vector<std::string>& value)
    : name_(name), content_(value) {}
Attribute::Attribute(std::string_view name, DType value) : name_(name), content_(value) {}
Attribute::Attribute(std::string_view name, const Tensor& value) : name_(name), content_(value) {}
Attribute::Attribute(const Attribute& other) = default;
Attribute::Attribute(Attribute&& other) noexcept = default;
Attribute& Attribute::operator=(const Attribute& other) = default;
Attribute& Attribute::operator=(Attribute&& other) noexcept = default;
Attribute::~Attribute() = default;

Attributes::Attributes() = default;
Attributes::Attributes(std::initializer_list<Attribute> attributes) {
  all_.reserve(attributes.size());
  for (const Attribute& attribute : attributes) Set(all_, attribute);
}
Attributes::Attributes(const Attributes& other) = default;
Attributes::Attributes(Attributes&& other) noexcept = default;
Attributes& Attributes::operator=(const Attributes& other) = default;
Attributes& Attributes::operator=(Attributes&& other) noexcept = default;
Attributes::~Attributes() = default;

bool Attributes::Has(std::string_view name) const { return Find(all_, name) != nullptr; }
int64_t Attributes::Int(std::string_view name) const { return Get<int64_t>(all_, name); }
bool Attributes::Bool(std::string_view name) const { return Has(name) && Int(name) != 0; }
double Attributes::Float(std::string_view name) const { return Get<double>(all_, name); }
const std::string& Attributes::String(std::string_view name) const {
  return Get<std::string>(all_, name);
}
const Ints& Attributes::IntList(std::string_view name) const { return Get<Ints>(all_, name); }
const std::vector<double>& Attributes::FloatList(std::string_view name) const {
  return Get<std::vector<double>>(all_, name);
}
const std::vector<std::string>& Attributes::StringList(std::string_view name) const {
  return Get<std::vector<std::string>>(all_, name);
}
DType Attributes::ElementType(std::string_view name) const { return Get<DType>(all_, name); }
const Tensor& Attributes::TensorValue(std::string_view name) const {
  return Get<Tensor>(all_, name);
}

Attributes Attributes::With(const Attribute& attribute) const {
  Attributes copy = *this;
  Set(copy.all_, attribute);
  return copy;
}

bool operator==(const Attributes& a, const Attributes& b) {
  return std::equal(a.all_.begin(), a.all_.end(), b.all_.begin(), b.all_.end(),
                    [](const Attribute& x, const Attribute& y) {
                      return x.name() == y.name() && x.content() == y.content();
                    });
}

}  // namespace thaw
