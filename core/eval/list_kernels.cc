#include "core/eval/list_kernels.h"

#include <algorithm>

#include "core/base/diagnostic.h"
#include "core/eval/kernel.h"
#include "core/ir/infer.h"
#include "core/ir/ops/lists.h"

namespace thaw::eval {
namespace {

// Each write copies the list, so a longer one would take too long anyway.
constexpr int64_t kMaxLength = 1 << 20;

size_t CheckedLength(const Node& node, int64_t length) {
  Expect(node, length >= 0, "a length is negative");
  if (length > kMaxLength) Refuse(Code::kLimitExceeded, "a list is too long to evaluate");
  return length;
}

Ints ElementDims(const Node& node, const List& list, const Tensor& hint) {
  std::optional<Ints> dims;
  const auto fill_from = [&](const Ints& sizes) {
    if (!dims) dims = sizes;
    Expect(node, dims->size() == sizes.size(), "the elements and the hints differ in rank");
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      if ((*dims)[axis] < 0) (*dims)[axis] = sizes[axis];
    }
  };
  for (const Tensor& given : {hint, list.hint}) {
    if (given.rank() > 0) fill_from(given.Integers());
  }
  for (const std::optional<Tensor>& element : list.elements) {
    if (!element) continue;
    fill_from(element->dims());
    break;
  }
  Ints sizes = dims.value_or(Ints{0});
  for (int64_t& size : sizes) size = std::max<int64_t>(size, 0);
  return sizes;
}

Tensor Blank(const Node& node, const Data& in) {
  return Tensor::Zeros(node.input(0).dtype(), ElementDims(node, in[0].list(), in.back().tensor()));
}

Tensor Get(const Node& node, const Data& in) {
  const auto& elements = in[0].list().elements;
  const int64_t index = in[1].number();
  Expect(node, index >= 0 && index < std::ssize(elements), "the index is out of range");
  const std::optional<Tensor>& element = elements[index];
  return element ? *element : Blank(node, in);
}

List Written(const Node& node, const Data& in, const Tensors& elements) {
  List list = in[0].list();
  if (elements.empty()) return list;
  const size_t first = CheckedLength(node, in[1].number());
  if (first + elements.size() > list.elements.size()) {
    Expect(node, node.attrs().Bool("grows"), "the index is out of range");
    list.elements.resize(first + elements.size());
  }
  for (size_t i = 0; i < elements.size(); ++i) list.elements[first + i] = elements[i];
  return list;
}

Tensors RowsOf(const Node& node, const Tensor& x) {
  Expect(node, x.rank() > 0, "a scalar has no rows");
  Tensors rows;
  rows.reserve(CheckedLength(node, x.dims()[0]));
  for (int64_t i = 0; i < x.dims()[0]; ++i) {
    rows.push_back(x.Sliced(0, i, 1).Reshaped(Part(x.dims(), 1)));
  }
  return rows;
}

Tensor Stack(const Node& node, const Data& in) {
  const Tensor blank = Blank(node, in);
  Tensors parts;
  for (const std::optional<Tensor>& element : in[0].list().elements) {
    parts.push_back(element.value_or(blank));
  }
  return parts.empty() ? Stacked({blank}).Sliced(0, 0, 0) : Stacked(parts);
}

}  // namespace

const Tensor& Datum::tensor() const {
  const auto* tensor = std::get_if<Tensor>(&content_);
  if (tensor == nullptr) Refuse(Code::kShapeMismatch, "a list stands where a tensor must");
  return *tensor;
}

const List& Datum::list() const {
  const auto* list = std::get_if<std::shared_ptr<const List>>(&content_);
  if (list == nullptr) Refuse(Code::kShapeMismatch, "a tensor stands where a list must");
  return **list;
}

int64_t Datum::number() const {
  if (tensor().size() != 1) Refuse(Code::kShapeMismatch, "a count or condition is not a scalar");
  return tensor().Integers()[0];
}

std::optional<Datum> RunListOp(const Node& node, const Data& in) {
  if (node.Is(op::kNewList) || node.Is(op::kListResize)) {
    const bool is_new = node.Is(op::kNewList);
    List list = is_new ? List{.hint = in[1].tensor()} : in[0].list();
    list.elements.resize(CheckedLength(node, in[is_new ? 0 : 1].number()));
    return Datum(std::move(list));
  }
  if (node.Is(op::kListLength)) {
    return Tensor::Vector({std::ssize(in[0].list().elements)}).Reshaped({});
  }
  if (node.Is(op::kListElementShape)) return Tensor::Vector(Blank(node, in).dims());
  if (node.Is(op::kListGet)) return Get(node, in);
  if (node.Is(op::kListSet)) return Datum(Written(node, in, {in[2].tensor()}));
  if (node.Is(op::kListSetRows)) return Datum(Written(node, in, RowsOf(node, in[2].tensor())));
  if (node.Is(op::kListStack)) return Stack(node, in);
  return std::nullopt;
}

Tensor Stacked(Tensors parts) {
  const Ints part_dims = parts[0].dims();
  Ints dims = part_dims;
  dims.insert(dims.begin(), 1);
  CheckedSize({std::ssize(parts), parts[0].size()});
  for (Tensor& part : parts) {
    if (part.dims() != part_dims) {
      Refuse(Code::kShapeMismatch, "values that are stacked differ in shape");
    }
    part = part.Reshaped(dims);
  }
  return Tensor::Concat(parts, 0);
}

}  // namespace thaw::eval
