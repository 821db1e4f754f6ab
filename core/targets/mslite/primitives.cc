#include "core/targets/mslite/primitives.h"

#include <algorithm>
#include <array>

#include "core/base/diagnostic.h"
#include "core/base/text.h"

namespace thaw::mslite {
namespace {

// In order of name.
constexpr auto kPrimitives = std::to_array<Primitive>({
    {"Abs", 1},
    {"Activation", 2, "activation_type:i8 alpha:f32 min_val:f32 max_val:f32 approximate:i8"},
    {"AddFusion", 5, "activation_type:i8"},
    {"ArgMaxFusion", 11, "axis:i64 top_k:i64 keep_dims:i8 out_max_value:i8"},
    {"ArgMinFusion", 12, "axis:i64 top_k:i64 keep_dims:i8 out_max_value:i8"},
    {"AvgPoolFusion", 17,
     "kernel_size:i64s strides:i64s pad:i64s pad_mode:i8 round_mode:i8 format:i32 global:i8 "
     "activation_type:i8"},
    {"BatchToSpaceND", 22, "block_shape:i64s crops:pairs"},
    {"BiasAdd", 23, "format:i32"},
    {"BroadcastTo", 27, "shape:i64s"},
    {"Call", 190, "is_tail_call:i8"},
    {"Cast", 28},
    {"Ceil", 29},
    {"Clip", 30, "max:f32 min:f32"},
    {"Concat", 31, "axis:i64"},
    {"ConstantOfShape", 38, "data_type:i64 value:f32s"},
    {"Conv2DFusion", 35,
     "format:i32 kernel_size:i64s stride:i64s dilation:i64s pad_mode:i8 pad_list:i64s mode:i64 "
     "group:i64 in_channel:i64 out_channel:i64 activation_type:i8"},
    {"Conv2dTransposeFusion", 36,
     "format:i32 kernel_size:i64s stride:i64s dilation:i64s pad_mode:i8 pad:i64s pad_list:i64s "
     "mode:i64 group:i64 in_channel:i64 out_channel:i64 activation_type:i8 output_paddings:i64s"},
    {"Cos", 37},
    {"CumSum", 192, "exclusive:i8 reverse:i8"},
    {"DepthToSpace", 45, "block_size:i64 format:i32 mode:text"},
    {"DivFusion", 47, "activation_type:i8"},
    {"Elu", 51, "alpha:f32"},
    {"Equal", 53},
    {"Erf", 178},
    {"ExpFusion", 55, "base:f32 scale:f32 shift:f32"},
    {"ExpandDims", 56},
    {"Fill", 66},
    {"Floor", 63},
    {"FloorDiv", 64},
    {"FloorMod", 65},
    {"FullConnection", 67, "has_bias:i8 use_axis:i8 axis:i64 activation_type:i8"},
    {"GRU", 172, "bidirectional:i8"},
    {"Gather", 69},
    {"GatherD", 210},
    {"GatherNd", 70},
    {"Greater", 71},
    {"GreaterEqual", 72},
    {"GroupNormFusion", 211, "num_groups:i64 epsilon:f32 affine:i8"},
    {"InstanceNorm", 74, "epsilon:f32"},
    {"IsFinite", 180},
    {"L2NormalizeFusion", 88, "axis:i64s epsilon:f32 activation_type:i8"},
    {"LRN", 85, "depth_radius:i64 bias:f32 alpha:f32 beta:f32 norm_region:text"},
    {"LSTM", 87,
     "bidirectional:i8 has_bias:i8 input_size:i64 hidden_size:i64 num_layers:i64 "
     "num_directions:i64 dropout:f32 zoneout_cell:f32 zoneout_hidden:f32"},
    {"LayerNormFusion", 75,
     "begin_norm_axis:i64 epsilon:f32 elementwise_affine:i8 begin_params_axis:i64"},
    {"Less", 77},
    {"LessEqual", 78},
    {"Log", 79},
    {"Log1p", 212},
    {"LogSoftmax", 189, "axis:i64"},
    {"LogicalAnd", 81},
    {"LogicalNot", 82},
    {"LogicalOr", 83},
    {"MatMulFusion", 89, "transpose_a:i8 transpose_b:i8 activation_type:i8"},
    {"MaxPoolFusion", 92,
     "kernel_size:i64s strides:i64s pad:i64s pad_mode:i8 round_mode:i8 format:i32 global:i8 "
     "activation_type:i8"},
    {"Maximum", 90},
    {"Minimum", 96},
    {"Mod", 98},
    {"MulFusion", 99, "activation_type:i8"},
    {"Neg", 101},
    {"NonMaxSuppression", 104, "center_point_box:i64"},
    {"NonZero", 173},
    {"NotEqual", 103},
    {"OneHot", 105, "axis:i64"},
    {"PReLUFusion", 112, "channel_shared:i8"},
    {"PadFusion", 107, "paddings:pairs padding_mode:i8 constant_value:f32"},
    {"PartialFusion", 108, "sub_graph_index:i64"},
    {"PowFusion", 110, "scale:f32 shift:f32"},
    {"QuantDTypeCast", 113, "src_t:i64 dst_t:i64 axis:i64"},
    {"RandomNormal", 206, "seed:f32 mean:f32 scale:f32"},
    {"RandomStandardNormal", 176, "seed:i64 seed2:i64"},
    {"Range", 115, "d_type:i64 start:i64 limit:i64 delta:i64"},
    {"RealDiv", 117},
    {"Reciprocal", 116},
    {"ReduceFusion", 118, "keep_dims:i8 mode:i8 reduce_to_end:i8 coeff:f32"},
    {"Reshape", 119},
    {"Resize", 120,
     "format:i32 method:i8 new_height:i64 new_width:i64 preserve_aspect_ratio:i8 "
     "coordinate_transform_mode:i8 cubic_coeff:f32 exclude_outside:i64 extrapolation_value:f32 "
     "nearest_mode:i8"},
    {"ReverseSequence", 121, "seq_dim:i64 batch_dim:i64"},
    {"ReverseV2", 122, "axis:i64s"},
    {"Round", 125},
    {"Rsqrt", 126},
    {"ScaleFusion", 127, "axis:i64 activation_type:i8"},
    {"ScatterNd", 128},
    {"ScatterNdUpdate", 171},
    {"Select", 170},
    {"Shape", 130},
    {"Sin", 133},
    {"SliceFusion", 135, "axes:i64s"},
    {"Softmax", 138, "axis:i64s"},
    {"SpaceToBatchND", 141, "block_shape:i64s paddings:pairs"},
    {"SpaceToDepth", 142, "block_size:i64 format:i32"},
    {"Split", 145, "output_num:i64 size_splits:i64s axis:i64"},
    {"Sqrt", 146},
    {"Square", 148},
    {"SquaredDifference", 149},
    {"Squeeze", 147, "axis:i64s"},
    {"Stack", 150, "axis:i64"},
    {"StridedSlice", 151,
     "begin_mask:i64 end_mask:i64 ellipsis_mask:i64 new_axis_mask:i64 shrink_axis_mask:i64"},
    {"SubFusion", 152, "activation_type:i8"},
    {"Switch", 154},
    {"TensorListFromTensor", 155, "element_dtype:i64 shape_type:i64"},
    {"TensorListGetItem", 156, "element_dtype:i64"},
    {"TensorListReserve", 157, "element_dtype:i64 shape_type:i64"},
    {"TensorListSetItem", 158, "element_dtype:i64"},
    {"TensorListStack", 159, "num_elements:i64 element_dtype:i64"},
    {"TensorScatterAdd", 213},
    {"TileFusion", 160, "dims:i64s"},
    {"TopKFusion", 161, "sorted:i8 axis:i64 largest:i64"},
    {"Transpose", 162},
    {"UniformReal", 182, "seed:i64 seed2:i64"},
    {"Unique", 163},
    {"Unsqueeze", 165, "axis:i64s"},
    {"Where", 168},
});
static_assert(std::ranges::is_sorted(kPrimitives, {}, &Primitive::name));

}  // namespace

const Primitive& PrimitiveNamed(std::string_view name) {
  const auto found = std::ranges::lower_bound(kPrimitives, name, {}, &Primitive::name);
  if (found == kPrimitives.end() || found->name != name) {
    Refuse(Code::kInternal, Cat("the schema has no primitive ", name));
  }
  return *found;
}

}  // namespace thaw::mslite
