// Rules that turn lists into plain tensors, and the loops that fill them into scans.
#include "core/ir/ops/lists.h"

#include <algorithm>
#include <vector>

#include "core/ir/ops.h"
#include "core/passes/loop_parts.h"
#include "core/passes/rules.h"

namespace thaw {
namespace {

// A read looks back over no more writes, so that many reads of a long list take linear time.
constexpr int kMaxWritesPerRead = 256;

bool IsWrite(const Node& node) { return node.Is(op::kListSet) || node.Is(op::kListSetRows); }

Dim Known(Value scalar) { return Contents(scalar).value_or(Dims(1))[0]; }

Dim LengthOf(Value list) { return list.type().list.value_or(ListType()).length; }

// The number of elements that a write sets.
Dim CountOf(const Node& write) {
  if (write.Is(op::kListSet)) return 1;
  return write.input(2).has_rank() ? write.input(2).dim(0) : Dim();
}

// Whether any two tensors of this shape have the same sizes.
bool IsFixed(const Shape& shape) {
  return shape.has_rank() && std::none_of(shape.dims().begin(), shape.dims().end(),
                                          [](const Dim& dim) { return dim.is_unknown(); });
}

// How a list came about: made, written to at known places, and perhaps resized last.
struct History {
  const Node* creator = nullptr;
  // In order of index, without overlap. Only the last may have an open count.
  std::vector<const Node*> writes;
  Value new_length;
};

std::optional<History> HistoryOf(Value list, size_t max_writes = SIZE_MAX) {
  History history;
  if (const Node* resize = list.producer(op::kListResize)) {
    history.new_length = resize->input(1);
    list = resize->input(0);
  }
  std::vector<const Node*> latest_first;
  for (; IsWrite(list.node()); list = list.node().input(0)) {
    if (!Known(list.node().input(1)).is_static() || max_writes-- == 0) return std::nullopt;
    if (CountOf(list.node()) != 0) latest_first.push_back(&list.node());
  }
  history.creator = list.producer(op::kNewList);
  if (history.creator == nullptr) return std::nullopt;

  const auto first_of = [](const Node* write) { return Known(write->input(1)).size(); };
  std::stable_sort(latest_first.begin(), latest_first.end(),
                   [&](const Node* a, const Node* b) { return first_of(a) < first_of(b); });
  Dim end = 0;
  for (const Node* write : latest_first) {
    const Node* before = history.writes.empty() ? nullptr : history.writes.back();
    if (before != nullptr && first_of(before) == first_of(write) &&
        CountOf(*before) == CountOf(*write)) {
      continue;
    }
    // No rows set nothing, so they would not bring about the gap before them.
    const bool fits =
        end.is_static() && (CountOf(*write).is_static() ? first_of(write) >= end.size()
                                                        : first_of(write) == end.size());
    if (!fits) return std::nullopt;
    end = CountOf(*write) + first_of(write);
    history.writes.push_back(write);
  }
  return history;
}

// `rows` with the sizes that the hint gives them even when there are none.
Value Conformed(Value rows, Value hint) {
  if (hint.shape() == Shape::Scalar()) return rows;
  if (rows.has_rank() && rows.dim(0).is_static() && rows.dim(0) != 0) return rows;
  const std::optional<Dims> sizes = Contents(hint);
  // TensorFlow cannot stack no elements under a hint that leaves a size open.
  if (sizes && std::find(sizes->begin(), sizes->end(), Dim(-1)) != sizes->end()) return rows;
  if (sizes && rows.has_rank() &&
      std::equal(sizes->begin(), sizes->end(), rows.shape().dims().begin() + 1,
                 rows.shape().dims().end())) {
    return rows;
  }
  const Value count = DimOf(rows, 0);
  if (hint.constant() != nullptr) return Reshape(rows, {count, hint});
  if (rows.has_rank()) return Reshape(rows, {count, FillHint(hint, ShapeOf(rows, 1))});
  return If(
      Equal(count, 0), [&] { return Values{Expand(ScalarLike(rows, 0), {0, Max(hint, 0)})}; },
      [&] { return Values{rows}; })[0];
}

// Whether `rows` are scanned by a loop that makes `length` trips.
bool ScansAll(Value rows, Value length) {
  Node* node = rows.producer(op::kWhile);
  if (node == nullptr) return false;
  const Loop loop(*node);
  return rows.index() >= loop.variable_count() && loop.IsCounted() &&
         SameValue(loop.max_trips(), length);
}

// The list's elements as one tensor. They must share one shape.
Value AsTensor(const History& history, Value read_hint) {
  const Value hint = FillHint(read_hint, history.creator->input(1));
  const Value length =
      Cast(history.new_length ? history.new_length : history.creator->input(0), DType::kInt64);
  if (history.writes.empty()) {
    const Value zero = Scalar(length.module(), history.creator->output().dtype(), 0);
    return Expand(zero, {length, Max(hint, 0)});
  }

  Values parts;
  Dim end = 0;
  for (const Node* write : history.writes) {
    const Value written = write->input(2);
    Value part = Unsqueeze(written, {0});
    if (write->Is(op::kListSetRows)) {
      // An earlier element tells the shape as well as any hint.
      part = Conformed(written, parts.empty() ? hint : ShapeOf(parts[0], 1));
    }
    const Dim first = Known(write->input(1));
    parts.push_back(first == end ? part : Pad(part, {(first - end).size()}, {0}, {0}));
    end = first + CountOf(*write);
  }
  Value all = Concat(parts, 0);
  const Dim missing = Known(length) - end;
  if (missing == 0 || (parts.size() == 1 && ScansAll(history.writes[0]->input(2), length))) {
    return all;
  }
  if (history.new_length) {
    all = SliceAxis(all, 0, 0, length);
  } else if (Known(length) == 0 || (missing.is_static() && missing.size() < 0)) {
    return all;
  }
  return Pad(all, {0}, {Max(length - DimOf(all, 0), 0)}, {0});
}

bool StackWrites(Node& node, Rewriter& rewriter) {
  const Value list = node.input(0);
  const std::optional<History> history = HistoryOf(list);
  if (!history) return rewriter.Decline("not all writes are known");
  if (history->new_length && !history->writes.empty() && !IsFixed(list.shape())) {
    return rewriter.Decline("an element that is dropped may have another shape");
  }
  return rewriter.Replace(node, AsTensor(*history, node.input(1)));
}

bool ForwardWrite(Node& node, Rewriter& rewriter) {
  const Dim index = Known(node.input(1));
  Value list = node.input(0);
  for (int seen = 0; seen < kMaxWritesPerRead && IsWrite(list.node()); ++seen) {
    const Node& write = list.node();
    list = write.input(0);
    const Dim offset = index - Known(write.input(1));
    if (write.Is(op::kListSet) && (offset == 0 || SameValue(write.input(1), node.input(1)))) {
      return rewriter.Replace(node, write.input(2));
    }
    const Dim count = CountOf(write);
    if (!offset.is_static() || !count.is_static()) return rewriter.Decline("a place is open");
    if (offset.size() >= 0 && offset.size() < count.size()) {
      return rewriter.Replace(node, At(write.input(2), offset.size()));
    }
  }
  if (!list.node().Is(op::kNewList)) return rewriter.Decline("not all writes are known");
  const Value shape = ListElementShape(node.input(0), node.input(2));
  return rewriter.Replace(node, Expand(ScalarLike(list, 0), shape));
}

bool GatherFromRows(Node& node, Rewriter& rewriter) {
  const Value list = node.input(0);
  const std::optional<History> history = HistoryOf(list, kMaxWritesPerRead);
  if (!history || history->writes.empty()) return rewriter.Decline("not all writes are known");
  if (history->writes.size() > 1 && !IsFixed(list.shape())) {
    return rewriter.Decline("the elements may differ in shape");
  }
  const Value hint = node.input(2);
  const bool all_set = history->writes.size() == 1 && Known(history->writes[0]->input(1)) == 0 &&
                       CountOf(*history->writes[0]) == LengthOf(list);
  const Dims sizes = Contents(hint).value_or(Dims(1));
  if (!all_set && !sizes.empty() && sizes[0].is_unknown()) {
    return rewriter.Decline("the hint may give an unset element a leading size of its own");
  }
  // The tensor is made beside the list, outside of any loop that reads it.
  const bool is_at_hand = hint.node().graph().Encloses(list.node().graph());
  const Value all = [&] {
    const BuildScope scope(list.node().graph());
    return AsTensor(*history, is_at_hand ? hint : ShapeHint(node.module(), Shape()));
  }();
  return rewriter.Replace(node, Gather(all, node.input(1)));
}

bool ShapeFromWrite(Node& node, Rewriter& rewriter) {
  const Node& source = node.input(0).node();
  const Value hint = node.input(1);
  if (source.Is(op::kNewList)) {
    return rewriter.Replace(node, Flatten(Max(FillHint(hint, source.input(1)), 0)));
  }
  if (!IsWrite(source) || !CountOf(source).is_static() || CountOf(source) == 0) {
    return rewriter.Decline("no element is certain to be set");
  }
  const Value written = ShapeOf(source.input(2), source.Is(op::kListSet) ? 0 : 1);
  return rewriter.Replace(node, FillHint(hint, written));
}

bool LengthFromSource(Node& node, Rewriter& rewriter) {
  Value list = node.input(0);
  while (IsWrite(list.node()) && !list.node().attrs().Bool("grows")) list = list.node().input(0);
  const Node& source = list.node();
  if (source.Is(op::kNewList) || source.Is(op::kListResize)) {
    return rewriter.Replace(node,
                            Cast(source.input(source.Is(op::kNewList) ? 0 : 1), DType::kInt64));
  }
  if (!IsWrite(source) || Known(source.input(1)) != LengthOf(source.input(0))) {
    return rewriter.Decline("the list does not grow from its end");
  }
  const Value first = Cast(source.input(1), DType::kInt64);
  if (source.Is(op::kListSet)) return rewriter.Replace(node, first + 1);
  const Value count = DimOf(source.input(2), 0);
  return rewriter.Replace(node, UniformValue(first) == 0 ? count : first + count);
}

// The one ListSet by which each trip changes the variable, or null.
const Node* WriteOf(const Loop& loop, int variable) {
  const Node* write = loop.next(variable).producer(op::kListSet);
  return write != nullptr && write->input(0) == loop.current(variable) ? write : nullptr;
}

bool LengthFromTrip(Node& node, Rewriter& rewriter) {
  const Value list = node.input(0);
  Node* owner = list.node().Is(op::kParameter) ? list.node().graph().owner() : nullptr;
  if (owner == nullptr) return rewriter.Decline("the list is no variable of a loop");
  const Loop loop(*owner);
  int variable = 0;
  while (loop.current(variable) != list) ++variable;
  const Node* write = WriteOf(loop, variable);
  if (write == nullptr) return rewriter.Decline("a trip may change the length at will");
  const bool grows = write->attrs().Bool("grows");
  if (grows && Known(write->input(1)) != LengthOf(list)) {
    return rewriter.Decline("the list does not grow from its end");
  }
  const Value first = [&] {
    const BuildScope scope(owner->graph());
    return ListLength(loop.initial(variable));
  }();
  if (!grows) return rewriter.Replace(node, first);
  return rewriter.Replace(node, UniformValue(first) == 0 ? loop.trip() : loop.trip() + first);
}

// The same, if nothing in the loop reads the list and something after it does.
const Node* BlindWriteOf(const Loop& loop, int variable) {
  const Node* write = WriteOf(loop, variable);
  const bool is_blind = write != nullptr && loop.current(variable).HasOneUse() &&
                        write->output().HasOneUse() && !loop.node().output(variable).uses().empty();
  return is_blind ? write : nullptr;
}

// Whether the run would fail unless all elements of the list share one shape.
bool IsStacked(Value list) {
  bool stacked = false;
  for (const Use& use : list.uses()) {
    if (use.user->Is(op::kListStack)) {
      stacked = true;
    } else if (!use.user->Is(op::kListLength)) {
      return false;
    }
  }
  return stacked;
}

bool ScanList(Node& node, Rewriter& rewriter) {
  const Loop loop(node);
  for (int i = 0; i < loop.variable_count(); ++i) {
    const Node* write = BlindWriteOf(loop, i);
    const std::optional<Loop::Count> index = write ? loop.AsCount(write->input(1)) : std::nullopt;
    if (!index || (!index->variable && index->constant < 0)) continue;
    const Value element = write->input(2);
    const Type seen = node.module().SeenFrom(node.graph(), element.type());
    if (!IsFixed(seen.shape) && !IsStacked(node.output(i))) continue;

    const Value first = index->First(node.module());
    Values results = loop.WithScan(element);
    results[i] = ListSetRows(loop.initial(i), first, results.back(), write->attrs().Bool("grows"));
    results.pop_back();
    return rewriter.Replace(node, results);
  }
  return rewriter.Decline("no list is filled in order");
}

// What an element of the list reads as if the loop makes no trip to write `element`; or null.
Value UnsetElement(const Loop& loop, int variable, Value element) {
  if (!element.has_rank()) return {};
  const Value zero = ScalarLike(element, 0);
  if (element.shape().is_static() || loop.MakesATrip()) {
    return Expand(zero, Max(ShapeHint(zero.module(), element.shape()), 0));
  }
  const Value filled = loop.node().output(variable);
  const Node& reader = *filled.uses()[0].user;
  const Value hint = reader.inputs().back();
  if (!filled.HasOneUse() || (!reader.Is(op::kListStack) && !reader.Is(op::kListGet)) ||
      hint.constant() == nullptr) {
    return {};
  }
  const Value shape = Max(FillHint(hint, loop.initial(variable).node().input(1)), 0);
  return shape.shape() == Shape::Of({element.rank()}) ? Expand(zero, shape) : Value();
}

// For a loop that keeps only the last of its values, as a recurrent layer may.
bool CarryOverwrittenElement(Node& node, Rewriter& rewriter) {
  const Loop loop(node);
  for (int i = 0; i < loop.variable_count(); ++i) {
    const Node* write = BlindWriteOf(loop, i);
    if (write == nullptr || !loop.IsOutside(write->input(1)) || write->attrs().Bool("grows")) {
      continue;
    }
    const Value list = loop.initial(i);
    const Value index = write->input(1);
    const Value element = write->input(2);
    const Dim room = LengthOf(list) - Known(index);
    if (!list.node().Is(op::kNewList) || !room.is_static() || room.size() < 1) continue;

    // Without a trip the element stays unset, and so reads as zeros. A variable that carries the
    // same values has their shape.
    int twin = 0;
    while (twin < loop.variable_count() && loop.next(twin) != element) ++twin;
    const bool has_twin = twin < loop.variable_count() && element.has_rank() &&
                          loop.initial(twin).has_rank() &&
                          loop.initial(twin).shape().sizes() == element.shape().sizes();
    if (has_twin && (loop.MakesATrip() || IsZeros(loop.initial(twin)))) {
      return rewriter.Replace(node.output(i),
                              ListSet(list, index, node.output(twin), /*grows=*/false));
    }
    const Value zeros = has_twin ? FullLike(loop.initial(twin), 0) : UnsetElement(loop, i, element);
    if (!zeros) continue;
    Values results = loop.WithVariable(zeros, element);
    results[i] = ListSet(list, index, results.back(), /*grows=*/false);
    results.pop_back();
    return rewriter.Replace(node, results);
  }
  return rewriter.Decline("no list has one element overwritten");
}

}  // namespace

Rules ListRules() {
  return {
      {"scan-list", {&op::kWhile}, ScanList},
      {"carry-overwritten-element", {&op::kWhile}, CarryOverwrittenElement},
      {"stack-list-writes", {&op::kListStack}, StackWrites},
      {"forward-list-write", {&op::kListGet}, ForwardWrite},
      {"gather-from-list", {&op::kListGet}, GatherFromRows},
      {"list-element-shape", {&op::kListElementShape}, ShapeFromWrite},
      {"list-length", {&op::kListLength}, LengthFromSource},
      {"list-length-in-loop", {&op::kListLength}, LengthFromTrip},
  };
}

}  // namespace thaw
