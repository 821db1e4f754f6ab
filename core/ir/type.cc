#include "core/ir/type.h"

#include <algorithm>

#include "core/base/diagnostic.h"
#include "core/base/text.h"

namespace thaw {
namespace {

bool Covers(const Dim& wide, const Dim& narrow) { return wide.is_unknown() || wide == narrow; }

bool Covers(const Dims& wide, const Dims& narrow) {
  return std::equal(wide.begin(), wide.end(), narrow.begin(), narrow.end(),
                    [](const Dim& a, const Dim& b) { return Covers(a, b); });
}

bool SameQuantization(const Type& a, const Type& b) {
  return a.quantization && b.quantization && *a.quantization == *b.quantization;
}

}  // namespace

std::string ToString(const Type& type) {
  const std::string tensor = Cat(type.dtype, type.shape);
  return type.list ? Cat("list<", tensor, ">") : tensor;
}

Type Common(const Type& a, const Type& b) {
  if (a.dtype == DType::kUnknown || b.dtype == DType::kUnknown) return {};
  if (a.dtype != b.dtype || a.list.has_value() != b.list.has_value()) {
    Refuse(Code::kShapeMismatch, Cat("a value is either ", a, " or ", b));
  }
  Type common = {.dtype = a.dtype, .shape = Common(a.shape, b.shape)};
  if (a.list && b.list) {
    common.list = {.length = a.list->length == b.list->length ? a.list->length : Dim(),
                   .has_elements = a.list->has_elements || b.list->has_elements};
    if (a.list->has_elements != b.list->has_elements) {
      common.shape = a.list->has_elements ? a.shape : b.shape;
    }
  }
  if (!a.contents.empty() && a.shape == b.shape && a.contents == b.contents) {
    common.contents = a.contents;
  }
  if (SameQuantization(a, b)) common.quantization = a.quantization;
  return common;
}

bool Covers(const Type& wide, const Type& narrow) {
  if (wide.dtype == DType::kUnknown) return true;
  if (wide.dtype != narrow.dtype || wide.list.has_value() != narrow.list.has_value()) return false;
  if (wide.list && narrow.list) {
    if (!Covers(wide.list->length, narrow.list->length)) return false;
    if (!narrow.list->has_elements) return true;
    if (!wide.list->has_elements) return false;
  }
  if (wide.quantization && !SameQuantization(wide, narrow)) return false;
  if (!wide.contents.empty() && !Covers(wide.contents, narrow.contents)) return false;
  return !wide.shape.has_rank() ||
         (narrow.shape.has_rank() && Covers(wide.shape.dims(), narrow.shape.dims()));
}

}  // namespace thaw
