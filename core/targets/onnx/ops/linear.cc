// Matrix products, convolutions and pools.
#include <algorithm>
#include <cmath>

#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/onnx/emitter.h"
#include "core/targets/onnx/gemm.h"
#include "core/targets/windows.h"

namespace thaw::onnx {
namespace {

// The runtime pools over at most this many axes.
constexpr size_t kMaxPooledAxes = 3;

Value SwapLastAxes(Value x, Emitter& onnx) {
  if (x.has_rank()) return MoveAxis(x, x.rank() - 1, x.rank() - 2);
  return onnx.Emit("Einsum", {x}, {{"equation", "...ij->...ji"}}, {x.dtype()});
}

Values LowerMatMul(const Node& node, Emitter& onnx) {
  const bool transpose_a = node.attrs().Bool("transpose_a");
  const bool transpose_b = node.attrs().Bool("transpose_b");
  if ((transpose_a || transpose_b) && FitsGemm(node)) return AsGemm(node, {}, onnx);
  return onnx.As("MatMul", {transpose_a ? SwapLastAxes(node.input(0), onnx) : node.input(0),
                            transpose_b ? SwapLastAxes(node.input(1), onnx) : node.input(1)});
}

bool AllAre(const Ints& values, int64_t value) { return values == Ints(values.size(), value); }

// Whether SAME may need less than no padding, which the runtime takes literally.
bool SkipsElements(const Ints& kernel, const Window& window) {
  if (!window.same || AllAre(kernel, 1)) return false;
  for (size_t i = 0; i < kernel.size(); ++i) {
    if (kernel[i] > 0 && kernel[i] < window.strides[i]) return true;
  }
  return false;
}

Window Unpadded(const Window& window) { return {window.strides, window.dilations}; }

Attributes WindowAttributes(const Ints& kernel, const Window& window) {
  Attributes attributes = {{"strides", window.strides}};
  if (!Contains(kernel, -1)) attributes = attributes.With({"kernel_shape", kernel});
  if (!AllAre(window.dilations, 1)) attributes = attributes.With({"dilations", window.dilations});
  if (window.same) {
    return AllAre(kernel, 1) ? attributes : attributes.With({"auto_pad", "SAME_UPPER"});
  }
  Ints pads = window.before;
  pads.insert(pads.end(), window.after.begin(), window.after.end());
  return attributes.With({"pads", pads});
}

Values LowerConv(const Node& node, Emitter& onnx) {
  const Ints kernel = KernelOf(node);
  const Window window = WindowOf(node);
  const int64_t groups = node.attrs().Int("groups");
  if (SkipsElements(kernel, window) && !Contains(kernel, -1)) {
    return {Conv(PadForWindow(node.input(0), kernel, window, 0), node.input(1),
                 node.input_count() > 2 ? node.input(2) : Value(), Unpadded(window), groups)};
  }
  return onnx.As("Conv", node.inputs(), WindowAttributes(kernel, window).With({"group", groups}));
}

Values LowerConvTranspose(const Node& node, Emitter& onnx) {
  return onnx.As("ConvTranspose", node.inputs(),
                 WindowAttributes(KernelOf(node), WindowOf(node))
                     .With({"group", node.attrs().Int("groups")})
                     .With({"output_padding", node.attrs().IntList("output_padding")}));
}

bool IsNeverNegative(Value x) {
  const Node* clip = x.producer(op::kClip);
  return x.producer(op::kRelu) != nullptr || (clip != nullptr && clip->attrs().Float("min") >= 0);
}

// The runtime merges a Pad with zeros into the padding of the pool after it. Whether that gives the
// same result, and a pool that it accepts.
bool MayMerge(const Node& pad, const Node& pool) {
  const Window window = WindowOf(pool);
  const Ints kernel = KernelOf(pool);
  const int64_t narrowest = *std::min_element(kernel.begin(), kernel.end());
  for (int operand : {1, 2}) {
    const std::optional<Ints> sizes = ConstantInts(pad.input(operand));
    if (!sizes) return false;
    for (int64_t size : *sizes) {
      if (size >= narrowest) return false;
    }
  }
  return !window.same && AllAre(window.before, 0) && AllAre(window.after, 0) &&
         AllAre(window.dilations, 1) && (pool.Is(op::kAvgPool) || IsNeverNegative(pad.input(0)));
}

// The pool's operand, behind a node that hides any Pad that must not be merged.
Value PoolInput(const Node& pool, Emitter& onnx) {
  const Value x = pool.input(0);
  Value source = x;
  while (source.producer(op::kCast) != nullptr || source.producer(op::kTranspose) != nullptr) {
    source = source.node().input(0);
  }
  const Node* pad = source.producer(op::kPad);
  if (pad == nullptr || pad->attrs().String("mode") != "constant" ||
      UniformValue(pad->input(3)).value_or(0) != 0 || MayMerge(*pad, pool)) {
    return x;
  }
  return onnx.Barrier(x);
}

Values LowerMaxPool(const Node& node, Emitter& onnx) {
  const Ints kernel = KernelOf(node);
  const Window window = WindowOf(node);
  if (kernel.size() > kMaxPooledAxes) return {MaxPoolBySlices(node)};
  if (SkipsElements(kernel, window)) {
    return {
        MaxPool(PadForWindow(node.input(0), kernel, window, -HUGE_VAL), kernel, Unpadded(window))};
  }
  return onnx.As("MaxPool", {PoolInput(node, onnx)}, WindowAttributes(kernel, window));
}

Values LowerAvgPool(const Node& node, Emitter& onnx) {
  const Ints kernel = KernelOf(node);
  const Window window = WindowOf(node);
  if (kernel.size() > kMaxPooledAxes || SkipsElements(kernel, window)) {
    return {AvgPoolBySlices(node)};
  }
  return onnx.As("AveragePool", {PoolInput(node, onnx)}, WindowAttributes(kernel, window));
}

// An int32 tensor that is uint8 codes less a uint8 scalar.
struct Bytes {
  Value codes;
  Value zero_point;
};

std::optional<Bytes> AsBytes(Value x) {
  if (const Tensor* tensor = x.constant()) {
    int64_t low = 0;
    int64_t high = 0;
    for (int64_t element : tensor->Integers()) {
      low = std::min(low, element);
      high = std::max(high, element);
    }
    if (high - low > UINT8_MAX) return std::nullopt;
    return Bytes{Cast(x - low, DType::kUInt8),
                 Scalar(x.module(), DType::kUInt8, static_cast<double>(-low))};
  }
  const auto narrow = [](Value wide) -> Value {
    const Node* cast = wide.producer(op::kCast);
    if (cast != nullptr && cast->input(0).dtype() == DType::kUInt8) return cast->input(0);
    const double known = UniformValue(wide).value_or(-1);
    return known >= 0 && known <= UINT8_MAX ? Cast(wide, DType::kUInt8) : Value();
  };
  const Node* difference = x.producer(op::kSub);
  const Bytes bytes = difference == nullptr
                          ? Bytes{narrow(x), Scalar(x.module(), DType::kUInt8, 0)}
                          : Bytes{narrow(difference->input(0)), narrow(difference->input(1))};
  if (!bytes.codes || !bytes.zero_point || !(bytes.zero_point.shape() == Shape::Scalar())) {
    return std::nullopt;
  }
  return bytes;
}

Values ConvWithoutKernel(const Node& node, Emitter& onnx) {
  const Ints kernel = KernelOf(node);
  const Window window = WindowOf(node);
  if (node.output().dtype() == DType::kInt32 && node.input_count() == 2 &&
      !SkipsElements(kernel, window)) {
    const std::optional<Bytes> x = AsBytes(node.input(0));
    const std::optional<Bytes> weights = x ? AsBytes(node.input(1)) : std::nullopt;
    if (x && weights) {
      return onnx.As("ConvInteger", {x->codes, weights->codes, x->zero_point, weights->zero_point},
                     WindowAttributes(kernel, window).With({"group", node.attrs().Int("groups")}));
    }
  }
  return {ConvBySlices(node)};
}

template <Value (*kBuild)(const Node&)>
Values BuiltBy(const Node& node, Emitter& /*onnx*/) {
  return {kBuild(node)};
}

constexpr Lowering kTable[] = {
    {.op = &op::kMatMul, .lower = LowerMatMul, .types = kWideNumbers, .nature = Nature::kWraps},
    {.op = &op::kConv, .lower = LowerConv, .types = kF32, .otherwise = ConvWithoutKernel},
    {.op = &op::kConvTranspose,
     .lower = LowerConvTranspose,
     .types = kF32,
     .otherwise = BuiltBy<ConvTransposeByConv>},
    {.op = &op::kMaxPool,
     .lower = LowerMaxPool,
     .types = kF32F64,
     .nature = Nature::kOrders,
     .otherwise = BuiltBy<MaxPoolBySlices>},
    {.op = &op::kAvgPool,
     .lower = LowerAvgPool,
     .types = kF32,
     .otherwise = BuiltBy<AvgPoolBySlices>},
};

}  // namespace

Lowerings LinearLowerings() { return kTable; }

}  // namespace thaw::onnx
