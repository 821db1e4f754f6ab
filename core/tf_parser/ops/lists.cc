// TensorList and TensorArray.
//
// A TensorArray's flow value is the list itself, and its handle is a constant that tells whether
// the array grows. Before V3 the first flow is a plain zero, so there the handle is the new list.
#include "core/ir/ops/lists.h"

#include "core/tf_parser/direct.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// Up to this many steps are written out, so that rules can follow each element.
constexpr int kMaxUnrolled = 16;

Value Number(Value beside, int64_t number) {
  return Scalar(beside.module(), DType::kInt64, static_cast<double>(number));
}

Value NoHint(Value beside) { return Number(beside, -1); }

Value Hint(OpContext& op, int index) { return Cast(op.Input(index), DType::kInt64); }

Shape ShapeAttr(OpContext& op, std::string_view name) {
  const AttrValue* shape = op.FindAttr(name);
  return shape != nullptr ? shape->ShapeValue() : Shape();
}

Value HintAttr(OpContext& op) { return ShapeHint(op.module(), ShapeAttr(op, "element_shape")); }

// An index or a length. TensorFlow takes a vector of one element for many of them.
Value Position(OpContext& op, int index) { return Reshape(op.Input(index), Ints()); }

DType ElementType(OpContext& op, std::string_view attribute) {
  const DType dtype = op.Attr(attribute).Type().element();
  op.Require(dtype != DType::kUnknown && dtype != DType::kHandle,
             "lists of lists or of resources are not supported",
             "export the model without its gradients");
  return dtype;
}

Value ListInput(OpContext& op) {
  op.Require(op.Input(0).type().list.has_value(), "its input is not a list made in the graph");
  return op.Input(0);
}

// `step` for each index below `count`. Gives the carried values, and then the scanned ones.
Values ForEachIndex(Value count, Values carried, TripBuilder step) {
  const double known = UniformValue(count).value_or(0);
  if (known < 1 || known > kMaxUnrolled) return While(count, {}, carried, step);
  std::vector<Values> scans;
  for (int index = 0; index < known; ++index) {
    const Trip trip = step(Number(count, index), carried);
    carried = trip.carried;
    scans.resize(trip.scanned.size());
    for (size_t i = 0; i < scans.size(); ++i) scans[i].push_back(trip.scanned[i]);
  }
  for (const Values& scan : scans) carried.push_back(Stack(scan, 0));
  return carried;
}

// The NewList from which `list` derives, or null.
const Node* Creator(Value list) {
  while (!list.node().Is(op::kNewList)) {
    const Node& node = list.node();
    if (node.Is(op::kWhile)) {
      const Graph& body = *node.bodies()[0];
      Value next = body.results()[list.index() + 1];
      while (next.node().Is(op::kListSet)) next = next.node().input(0);
      if (next != body.parameters()[list.index() + 1]) return nullptr;
      list = node.input(list.index() + 2);
    } else if (node.Is(op::kListSet) || node.Is(op::kListSetRows) || node.Is(op::kListResize)) {
      list = node.input(0);
    } else {
      return nullptr;
    }
  }
  return &list.node();
}

Dim LengthOf(Value list) { return list.type().list.value_or(ListType()).length; }

// Whether the indices are 0, 1, 2...
bool CountsUp(Value indices) {
  if (const std::optional<Ints> known = ConstantInts(indices)) {
    return *known == Iota(0, std::ssize(*known));
  }
  const Node* range = indices.producer(op::kRange);
  return range != nullptr && UniformValue(range->input(0)) == 0 &&
         UniformValue(range->input(2)) == 1;
}

// Whether indices that count up end at the length with which the list was made, and still has.
bool ReachEnd(Value indices, Value list) {
  const Node* range = indices.producer(op::kRange);
  const Node* creator = Creator(list);
  return range != nullptr && creator != nullptr && range->input(1) == creator->input(0) &&
         LengthOf(creator->output()) == LengthOf(list);
}

// Whether the type gives all elements one size along the first `axes` axes.
bool SharesSizes(Value list, int axes) {
  if (!list.has_rank() || list.rank() < axes) return false;
  for (int axis = 0; axis < axes; ++axis) {
    if (list.dim(axis).is_unknown()) return false;
  }
  return true;
}

Value GatherElementsAt(Value list, Value indices, Value hint) {
  const Value count = DimOf(indices, 0);
  if (CountsUp(indices) && (ReachEnd(indices, list) || indices.dim(0) == LengthOf(list))) {
    return ListStack(list, hint);
  }
  if (list.has_rank() && SharesSizes(list, list.rank())) {
    return Gather(ListStack(list, hint), indices);
  }
  // The elements that are not picked may have other shapes.
  const Value shape_if_none = Select(Equal(count, 0), ListElementShape(list, hint), -1);
  const Values picked = ForEachIndex(
      count, {NewList(list.dtype(), count, shape_if_none)}, [&](Value i, const Values& so_far) {
        const Value element = ListGet(list, Gather(indices, i), hint);
        return Trip{.carried = {ListSet(so_far[0], i, element, /*grows=*/false)}};
      });
  return ListStack(picked[0], hint);
}

Value ScatterRows(Value list, Value indices, Value rows, bool grows) {
  if (CountsUp(indices)) return ListSetRows(list, Number(list, 0), rows, grows);
  return ForEachIndex(DimOf(indices, 0), {list}, [&](Value i, const Values& so_far) {
    return Trip{.carried = {ListSet(so_far[0], Gather(indices, i), Gather(rows, i), grows)}};
  })[0];
}

Value SplitInto(Value list, Value x, Value lengths, bool grows) {
  const Value starts = CumSum(lengths, 0, /*exclusive=*/true);
  const Value ends = starts + lengths;
  return ForEachIndex(DimOf(lengths, 0), {list}, [&](Value i, const Values& so_far) {
    const Value part = SliceAxis(x, 0, Gather(starts, i), Gather(ends, i));
    return Trip{.carried = {ListSet(so_far[0], i, part, grows)}};
  })[0];
}

// The elements joined along their first axis, and their sizes along it. `leading`, which may be
// null or too short, has those sizes for the elements that are unset.
Values Joined(Value list, Value hint, Value leading) {
  const Value length = ListLength(list);
  const Value shape = ListElementShape(list, hint);
  const Value rest = SliceAxis(shape, 0, 1, kToEnd);
  if (leading && leading.dim(0) == 0) leading = {};
  if (!leading && SharesSizes(list, 1)) {
    const Value size = At(shape, 0);
    return {Reshape(ListStack(list, hint), {length * size, rest}), Expand(size, {length})};
  }
  const Value nothing = Expand(Scalar(list.module(), list.dtype(), 0), {0, rest});
  const Value sizes = leading ? Concat({leading, Expand(At(shape, 0), {length})}, 0) : Value();
  const auto append = [&](Value i, const Values& so_far) {
    const Value part =
        ListGet(list, i, sizes ? IntsOperand({Gather(sizes, i), rest}).In(list.module()) : hint);
    return Trip{.carried = {Concat({so_far[0], part}, 0)}, .scanned = {DimOf(part, 0)}};
  };
  // Written out, the leading sizes would be constant hints, which bind the set elements too.
  return leading ? While(length, {}, {nothing}, append) : ForEachIndex(length, {nothing}, append);
}

Values Empty(OpContext& op) {
  const Value hint = Hint(op, 0);
  return {NewList(ElementType(op, "element_dtype"), Number(hint, 0), hint)};
}

Values Reserve(OpContext& op) {
  return {NewList(ElementType(op, "element_dtype"), Position(op, 1), Hint(op, 0))};
}

Values FromTensor(OpContext& op) {
  const Value x = op.Input(0);
  const Value list = NewList(x.dtype(), Number(x, 0), Hint(op, 1));
  return {ListSetRows(list, Number(x, 0), x, /*grows=*/true)};
}

Values Length(OpContext& op) { return {Cast(ListLength(ListInput(op)), DType::kInt32)}; }

Values DeclaredShape(OpContext& op) {
  const Node* creator = Creator(ListInput(op));
  op.Require(creator != nullptr, "needs a list that is made outside of branches and loops");
  return {Cast(creator->input(1), op.ElementType("shape_type"))};
}

Values GetItem(OpContext& op) { return {ListGet(ListInput(op), Position(op, 1), Hint(op, 2))}; }

Values SetItem(OpContext& op) {
  return {ListSet(ListInput(op), Position(op, 1), op.Input(2),
                  op.Bool("resize_if_index_out_of_bounds", false))};
}

Values PushBack(OpContext& op) {
  const Value list = ListInput(op);
  return {ListSet(list, ListLength(list), op.Input(1), /*grows=*/true)};
}

Values PopBack(OpContext& op) {
  const Value list = ListInput(op);
  const Value last = ListLength(list) - 1;
  return {ListResize(list, last), ListGet(list, last, Hint(op, 1))};
}

Values Resize(OpContext& op) { return {ListResize(ListInput(op), Position(op, 1))}; }

Values StackList(OpContext& op) { return {ListStack(ListInput(op), Hint(op, 1))}; }

Values GatherList(OpContext& op) {
  return {GatherElementsAt(ListInput(op), Flatten(op.Input(1)), Hint(op, 2))};
}

Values Scatter(OpContext& op) {
  const Value x = op.Input(0);
  const Value length = op.input_count() > 3 ? Max(Position(op, 3), 0) : Number(x, 0);
  return {ScatterRows(NewList(x.dtype(), length, Hint(op, 2)), op.Input(1, 1), x, /*grows=*/true)};
}

Values ScatterIntoExisting(OpContext& op) {
  return {ScatterRows(ListInput(op), op.Input(2, 1), op.Input(1), /*grows=*/true)};
}

Values SplitList(OpContext& op) {
  const Value lengths = op.Input(2, 1);
  const Value list = NewList(op.Input(0).dtype(), DimOf(lengths, 0), Hint(op, 1));
  return {SplitInto(list, op.Input(0), lengths, /*grows=*/false)};
}

Values ConcatList(OpContext& op) { return Joined(ListInput(op), HintAttr(op), {}); }

Values ConcatListV2(OpContext& op) { return Joined(ListInput(op), Hint(op, 1), op.Input(2, 1)); }

// The list of an array op, whose flow is its last input.
Value ArrayInput(OpContext& op) {
  const Value flow = op.Input(op.input_count() - 1);
  const Value list = flow.type().list ? flow : op.Input(0);
  op.Require(list.type().list.has_value(), "its flow does not come from the array's own ops");
  return list;
}

bool Grows(OpContext& op) { return UniformValue(op.Input(0)) != 0; }

Values Array(OpContext& op) {
  return {NewList(ElementType(op, "dtype"), Position(op, 0), HintAttr(op))};
}

Values ArrayV3(OpContext& op) {
  return {op.Scalar(DType::kBool, op.Bool("dynamic_size", false) ? 1 : 0), Array(op)[0]};
}

Values ArraySize(OpContext& op) { return {Cast(ListLength(ArrayInput(op)), DType::kInt32)}; }

Values ArrayRead(OpContext& op) {
  const Value list = ArrayInput(op);
  return {ListGet(list, Position(op, 1), NoHint(list))};
}

Values ArrayWrite(OpContext& op) {
  return {ListSet(ArrayInput(op), Position(op, 1), op.Input(2), Grows(op))};
}

Values ArrayGather(OpContext& op) {
  return {GatherElementsAt(ArrayInput(op), op.Input(1, 1), HintAttr(op))};
}

Values ArrayScatter(OpContext& op) {
  return {ScatterRows(ArrayInput(op), op.Input(1, 1), op.Input(2), Grows(op))};
}

Values ArrayPack(OpContext& op) { return {ListStack(ArrayInput(op), HintAttr(op))}; }

Values ArrayUnpack(OpContext& op) {
  const Value list = ArrayInput(op);
  return {ListSetRows(list, Number(list, 0), op.Input(1), Grows(op))};
}

Values ArraySplit(OpContext& op) {
  return {SplitInto(ArrayInput(op), op.Input(1), op.Input(2, 1), Grows(op))};
}

Values ArrayConcat(OpContext& op) {
  Shape shape = ShapeAttr(op, "element_shape_except0");
  if (shape.has_rank()) {
    Dims dims = shape.dims();
    dims.insert(dims.begin(), Dim());
    shape = dims;
  }
  return Joined(ArrayInput(op), ShapeHint(op.module(), shape), {});
}

constexpr std::string_view kFlowLimit =
    "A read must take a flow that derives from each write before it, as with tf.TensorArray";

constexpr Translator kTable[] = {
    {.ops = "EmptyTensorList", .translate = Empty, .limits = "No lists of lists"},
    {.ops = "TensorListReserve", .translate = Reserve, .limits = "No lists of lists"},
    {"TensorListFromTensor", FromTensor},
    {"TensorListLength", Length},
    {.ops = "TensorListElementShape",
     .translate = DeclaredShape,
     .limits = "Not for a list that comes out of a branch or into a loop's body"},
    {"TensorListGetItem", GetItem},
    {"TensorListSetItem", SetItem},
    {"TensorListPushBack", PushBack},
    {"TensorListPopBack", PopBack, "output_handle tensor"},
    {"TensorListResize", Resize},
    {"TensorListStack", StackList},
    {"TensorListGather", GatherList},
    {"TensorListScatter TensorListScatterV2", Scatter},
    {"TensorListScatterIntoExistingList", ScatterIntoExisting},
    {"TensorListSplit", SplitList},
    {"TensorListConcat", ConcatList, "tensor lengths"},
    {"TensorListConcatV2", ConcatListV2, "tensor lengths"},
    {.ops = "TensorListConcatLists TensorListPushBackBatch",
     .limits = "tensors of lists are not supported",
     .remedy = "use tf.map_fn in place of tf.vectorized_map"},
    {.ops = "TensorArray TensorArrayV2",
     .translate = Array,
     .limits = "Not if the array is first written in a loop"},
    {"TensorArrayV3", ArrayV3, "handle flow", kFlowLimit},
    {"TensorArraySize TensorArraySizeV2 TensorArraySizeV3", ArraySize},
    {"TensorArrayRead TensorArrayReadV2 TensorArrayReadV3", ArrayRead},
    {"TensorArrayWrite TensorArrayWriteV2 TensorArrayWriteV3", ArrayWrite},
    {"TensorArrayGather TensorArrayGatherV2 TensorArrayGatherV3", ArrayGather},
    {"TensorArrayScatter TensorArrayScatterV2 TensorArrayScatterV3", ArrayScatter},
    {"TensorArrayPack", ArrayPack},
    {"TensorArrayUnpack", ArrayUnpack},
    {"TensorArraySplit TensorArraySplitV2 TensorArraySplitV3", ArraySplit},
    {"TensorArrayConcat TensorArrayConcatV2 TensorArrayConcatV3", ArrayConcat, "value lengths"},
    {"TensorArrayClose TensorArrayCloseV2 TensorArrayCloseV3", Nothing},
    {.ops = "TensorArrayGrad TensorArrayGradV2 TensorArrayGradV3 TensorArrayGradWithShape",
     .limits = "gradients of arrays are not supported",
     .remedy = "choose outputs that do not depend on gradients"},
};

}  // namespace

Translators ListsTranslators() { return kTable; }

}  // namespace thaw::tf
