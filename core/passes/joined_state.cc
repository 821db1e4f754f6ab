// TensorFlow 1's cells may keep all their states side by side in one matrix.
#include <algorithm>

#include "core/ir/ops.h"
#include "core/passes/columns.h"
#include "core/passes/loop_parts.h"
#include "core/passes/recurrent.h"

namespace thaw {
namespace {

// The values that are joined side by side into `whole`, if their widths are static.
Values JoinedParts(Value whole) {
  constexpr size_t kMostParts = 64;
  Values parts;
  for (Values open = {whole}; !open.empty();) {
    const Value part = open.back();
    const Node& node = part.node();
    open.pop_back();
    if (!Columns::Of(part) || parts.size() + open.size() > kMostParts) return {};
    if (node.Is(op::kConcat) && node.attrs().Int("axis") == 1) {
      open.insert(open.end(), node.inputs().rbegin(), node.inputs().rend());
    } else {
      parts.push_back(part);
    }
  }
  return parts;
}

// Gives each part a variable of its own. `select`, if not null, chooses between them and the old.
bool CarryParts(const Loop& loop, int variable, const Values& parts, const Node* select,
                Rewriter& rewriter) {
  Graph& body = loop.body();
  const Value whole = loop.current(variable);
  Ints widths;
  for (const Value part : parts) widths.push_back(part.dim(1).size());
  Values inputs = loop.node().inputs();
  for (const Value first : Split(loop.initial(variable), widths, 1)) inputs.push_back(first);

  Values results = body.results();
  const int count = loop.variable_count();
  {
    const BuildScope scope(body);
    Values currents;
    for (Value part : parts) {
      const Value current = body.AddParameter({whole.dtype(), Dims{whole.dim(0), part.dim(1)}});
      if (select != nullptr) {
        part = select->input(1) == whole ? Select(select->input(0), current, part)
                                         : Select(select->input(0), part, current);
      }
      currents.push_back(current);
      results.insert(results.begin() + count + std::ssize(currents), part);
    }
    body.SetResults(results);
    rewriter.Replace(whole, Concat(currents, 1));
  }
  for (const Node* cut : body.Ordered()) {
    for (const Value value : cut->outputs()) {
      const Columns source = Columns::Of(value);
      if (source.Is(op::kParameter) && source == Columns::Of(source.value)) {
        rewriter.Replace(value, source.value);
      }
    }
  }
  Values outputs = body.module().NewNode(op::kWhile, inputs, {}, {&body}).outputs();
  const auto added = outputs.begin() + count;
  outputs[variable] = Concat(Values(added, added + std::ssize(parts)), 1);
  outputs.erase(added, added + std::ssize(parts));
  return rewriter.Replace(loop.node(), outputs);
}

}  // namespace

bool SplitJoinedState(Node& node, Rewriter& rewriter) {
  const Loop loop(node);
  for (int i = 0; i < loop.variable_count(); ++i) {
    const Value whole = loop.current(i);
    const Node* select = loop.next(i).producer(op::kSelect);
    if (!Columns::Of(whole) || whole.uses().empty()) continue;
    if (select != nullptr &&
        (select->input(0).shape().sizes() != Ints{whole.shape().sizes()[0], 1} ||
         (select->input(1) != whole && select->input(2) != whole))) {
      continue;
    }
    const auto is_cut = [&](const Use& use) {
      return use.user == select || use.user->Is(op::kSlice) || use.user->Is(op::kSplit);
    };
    const Value next =
        select == nullptr ? loop.next(i) : select->input(select->input(1) == whole ? 2 : 1);
    const Values parts = JoinedParts(next);
    if (parts.size() > 1 && next.dim(1) == whole.dim(1) &&
        std::all_of(whole.uses().begin(), whole.uses().end(), is_cut)) {
      return CarryParts(loop, i, parts, select, rewriter);
    }
  }
  return rewriter.Decline("no variable is cut apart and joined again");
}

}  // namespace thaw
