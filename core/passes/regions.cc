#include "core/passes/regions.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <numeric>
#include <queue>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/ir/ops/control.h"

namespace thaw {
namespace {

using Positions = std::vector<int>;
using EarliestFirst = std::priority_queue<int, Positions, std::greater<>>;

bool IsConstant(Value value) { return value.node().Is(op::kConstant); }

// Orders nodes so that those of a group stay together wherever the graph allows it.
class Scheduler {
 public:
  // Each node has a group, and groups are numbered in the order of their first nodes.
  Scheduler(const std::vector<Positions>& consumers, Positions group_of)
      : consumers_(consumers),
        group_of_(std::move(group_of)),
        waits_(consumers.size()),
        groups_(consumers.size()),
        done_(consumers.size()) {
    for (int node = 0; node < std::ssize(consumers); ++node) {
      for (const int consumer : consumers[node]) {
        ++waits_[consumer];
        if (group_of_[consumer] != group_of_[node]) ++groups_[group_of_[consumer]].waits;
      }
      if (waits_[node] == 0) groups_[group_of_[node]].ready.push_back(node);
    }
    for (int group = 0; group < std::ssize(groups_); ++group) {
      if (groups_[group].waits == 0 && !groups_[group].ready.empty()) whole_.push(group);
    }
  }

  // The nodes of the next step; none at the end.
  Positions Next() {
    while (first_left_ < std::ssize(done_) && done_[first_left_]) ++first_left_;
    if (first_left_ == std::ssize(done_)) return {};
    // The first node that is left is ready, so its group can always give a piece.
    if (whole_.empty()) return RunReady(group_of_[first_left_]);
    const int group = whole_.top();
    whole_.pop();
    return RunReady(group);
  }

 private:
  struct Group {
    int waits = 0;  // For nodes of other groups.
    Positions ready;
  };

  Positions RunReady(int group) {
    Positions step = std::exchange(groups_[group].ready, {});
    for (size_t i = 0; i < step.size(); ++i) {
      done_[step[i]] = true;
      for (const int consumer : consumers_[step[i]]) {
        const int other = group_of_[consumer];
        if (--waits_[consumer] == 0) {
          (other == group ? step : groups_[other].ready).push_back(consumer);
        }
        if (other != group && --groups_[other].waits == 0) whole_.push(other);
      }
    }
    return step;
  }

  const std::vector<Positions>& consumers_;
  Positions group_of_;
  std::vector<int> waits_;
  std::vector<Group> groups_;
  std::vector<bool> done_;
  // Groups that wait for no other.
  EarliestFirst whole_;
  int first_left_ = 0;
};

}  // namespace

Dataflow::Dataflow(const Graph& graph) : results_(graph.results()) {
  for (const Node* node : graph.Ordered()) {
    if (!node->Is(op::kConstant)) nodes_.push_back(node);
  }
  Index([](const Node& node) {
    Values operands = node.inputs();
    const Values captures = node.Captures();
    operands.insert(operands.end(), captures.begin(), captures.end());
    return operands;
  });
}

Dataflow::Dataflow(Region nodes, Values results, absl::FunctionRef<Values(const Node&)> operands)
    : nodes_(std::move(nodes)), results_(std::move(results)) {
  Index(operands);
}

void Dataflow::Index(absl::FunctionRef<Values(const Node&)> operands) {
  producers_.resize(nodes_.size());
  consumers_.resize(nodes_.size());
  for (int position = 0; position < std::ssize(nodes_); ++position) {
    positions_[nodes_[position]->id()] = position;
    for (const Value operand : operands_.emplace_back(operands(*nodes_[position]))) {
      const int producer = PositionOf(operand.node());
      if (producer < 0) continue;
      ++use_counts_[operand.id()];
      producers_[position].push_back(producer);
      consumers_[producer].push_back(position);
    }
  }
  for (const Value result : results_) ++use_counts_[result.id()];
}

int Dataflow::PositionOf(const Node& node) const {
  const auto found = positions_.find(node.id());
  return found == positions_.end() ? -1 : found->second;
}

Positions Dataflow::PositionsOf(const Region& region) const {
  Positions positions;
  for (const Node* node : region) {
    if (const int position = PositionOf(*node); position >= 0) positions.push_back(position);
  }
  return positions;
}

Region Dataflow::At(Positions positions) const {
  std::sort(positions.begin(), positions.end());
  Region region;
  region.reserve(positions.size());
  for (const int position : positions) region.push_back(nodes_[position]);
  return region;
}

const Values& Dataflow::OperandsOf(const Node& node) const {
  return operands_[positions_.at(node.id())];
}

Positions Dataflow::Reach(Positions from, const std::vector<Positions>& edges, int first,
                          int last) {
  absl::flat_hash_set<int> seen;
  std::erase_if(from, [&](int position) { return !seen.insert(position).second; });
  for (size_t i = 0; i < from.size(); ++i) {
    for (const int next : edges[from[i]]) {
      if (next >= first && next <= last && seen.insert(next).second) from.push_back(next);
    }
  }
  std::sort(from.begin(), from.end());
  return from;
}

Region Dataflow::Upstream(const Region& heads) const {
  return At(Reach(PositionsOf(heads), producers_, 0, INT32_MAX));
}

std::vector<Region> Dataflow::Grow(const Region& heads,
                                   absl::FunctionRef<bool(Value)> binds) const {
  std::vector<Positions> bonds(nodes_.size());
  for (int position = 0; position < std::ssize(nodes_); ++position) {
    for (const Value operand : operands_[position]) {
      const int producer = PositionOf(operand.node());
      if (producer < 0 || !binds(operand)) continue;
      bonds[position].push_back(producer);
      bonds[producer].push_back(position);
    }
  }
  std::vector<Region> regions;
  std::vector<bool> taken(nodes_.size());
  for (const int head : PositionsOf(heads)) {
    if (taken[head]) continue;
    const Positions grown = Reach({head}, bonds, 0, INT32_MAX);
    for (const int position : grown) taken[position] = true;
    regions.push_back(At(grown));
  }
  return regions;
}

Border Dataflow::BorderOf(const Region& region) const {
  Border border;
  absl::flat_hash_set<uint32_t> inside;
  absl::flat_hash_map<uint64_t, int> uses_inside;
  for (const Node* node : region) {
    inside.insert(node->id());
    for (const Value operand : OperandsOf(*node)) {
      if (uses_inside[operand.id()]++ > 0 || inside.contains(operand.node().id())) continue;
      (IsConstant(operand) ? border.constants : border.inputs).push_back(operand);
    }
  }
  for (const Node* node : region) {
    for (const Value output : node->outputs()) {
      const auto uses = use_counts_.find(output.id());
      if (uses != use_counts_.end() && uses->second > uses_inside[output.id()]) {
        border.outputs.push_back(output);
      }
    }
  }
  return border;
}

Region Dataflow::Hull(const Region& region) const {
  const Positions own = PositionsOf(region);
  if (own.empty()) return {};
  const auto [first, last] = std::minmax_element(own.begin(), own.end());
  const Positions later = Reach(own, consumers_, *first, *last);
  const Positions earlier = Reach(own, producers_, *first, *last);
  Positions both;
  std::set_intersection(later.begin(), later.end(), earlier.begin(), earlier.end(),
                        std::back_inserter(both));
  return At(std::move(both));
}

Surroundings Dataflow::Around(const Region& region) const {
  Surroundings rest;
  std::vector<Region*> homes(nodes_.size(), &rest.after);
  const Positions own = PositionsOf(region);
  for (const int position : Reach(own, producers_, 0, INT32_MAX)) homes[position] = &rest.before;
  for (const int position : own) homes[position] = nullptr;
  for (size_t position = 0; position < nodes_.size(); ++position) {
    if (homes[position] != nullptr) homes[position]->push_back(nodes_[position]);
  }
  return rest;
}

std::vector<Region> Dataflow::Merge(std::vector<Region> regions) const {
  // For the id of each node, the regions that lie next to it.
  std::map<uint32_t, std::vector<size_t>> neighbours;
  for (size_t i = 0; i < regions.size(); ++i) {
    for (const int position : PositionsOf(regions[i])) {
      for (const int consumer : consumers_[position]) {
        neighbours[nodes_[consumer]->id()].push_back(i);
      }
      for (const Value operand : operands_[position]) {
        if (!IsConstant(operand)) neighbours[operand.node().id()].push_back(i);
      }
    }
  }
  std::vector<size_t> merged_into(regions.size());
  std::iota(merged_into.begin(), merged_into.end(), 0);
  const auto current = [&](size_t i) {
    while (merged_into[i] != i) i = merged_into[i] = merged_into[merged_into[i]];
    return i;
  };
  const auto merge = [&](std::vector<size_t> chosen) {
    for (size_t& i : chosen) i = current(i);
    std::sort(chosen.begin(), chosen.end());
    chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
    if (chosen.size() == 1) return true;
    Region all;
    for (const size_t i : chosen) all.insert(all.end(), regions[i].begin(), regions[i].end());
    if (!IsConvex(all)) return false;
    for (const size_t i : chosen) {
      regions[i].clear();
      merged_into[i] = chosen[0];
    }
    regions[chosen[0]] = At(PositionsOf(all));
    return true;
  };
  for (const auto& [id, around] : neighbours) {
    if (merge(around)) continue;
    for (size_t i = 1; i < around.size(); ++i) merge({around[i - 1], around[i]});
  }
  std::erase_if(regions, [](const Region& region) { return region.empty(); });
  return regions;
}

std::vector<Dataflow::Step> Dataflow::Schedule(std::span<const Region> regions) const {
  // A group has the number of its first node.
  Positions group_of(nodes_.size());
  std::iota(group_of.begin(), group_of.end(), 0);
  std::vector<int> region_of(nodes_.size(), Step::kNoRegion);
  for (int i = 0; i < std::ssize(regions); ++i) {
    const Positions positions = PositionsOf(regions[i]);
    for (const int position : positions) {
      group_of[position] = positions[0];
      region_of[position] = i;
    }
  }
  Scheduler scheduler(consumers_, std::move(group_of));
  std::vector<Step> steps;
  for (Positions next = scheduler.Next(); !next.empty(); next = scheduler.Next()) {
    steps.push_back({At(next), region_of[next[0]]});
  }
  return steps;
}

std::vector<Dataflow::Step> Dataflow::Stages(std::span<const Region> regions) const {
  // The steps of regions take the odd places.
  std::vector<Step> stages(1);
  std::vector<int> stage_of(nodes_.size(), -1);
  for (Step& step : Schedule(regions)) {
    if (step.region == Step::kNoRegion) continue;
    for (const int position : PositionsOf(step.nodes)) {
      stage_of[position] = static_cast<int>(stages.size());
    }
    stages.push_back(std::move(step));
    stages.emplace_back();
  }
  for (size_t position = nodes_.size(); position-- > 0;) {
    if (stage_of[position] >= 0) continue;
    int stage = static_cast<int>(stages.size()) - 1;
    for (const int consumer : consumers_[position]) stage = std::min(stage, stage_of[consumer]);
    stage_of[position] = stage - stage % 2;
  }
  for (size_t position = 0; position < nodes_.size(); ++position) {
    if (stage_of[position] % 2 == 0) stages[stage_of[position]].nodes.push_back(nodes_[position]);
  }
  std::erase_if(stages, [](const Step& stage) { return stage.nodes.empty(); });
  return stages;
}

std::vector<Region> Dataflow::Waves(std::span<const Region> regions) const {
  std::vector<Positions> waves;
  // The earliest turn of each node. Regions have the odd ones.
  std::vector<int> turn_of(nodes_.size());
  for (const Step& step : Schedule(regions)) {
    const Positions positions = PositionsOf(step.nodes);
    int turn = 0;
    for (const int position : positions) {
      for (const int producer : producers_[position]) turn = std::max(turn, turn_of[producer]);
    }
    const bool is_region = step.region != Step::kNoRegion;
    if ((turn % 2 == 1) != is_region) ++turn;
    for (const int position : positions) turn_of[position] = turn;
    if (!is_region) continue;
    if (turn / 2 == std::ssize(waves)) waves.emplace_back();
    waves[turn / 2].insert(waves[turn / 2].end(), positions.begin(), positions.end());
  }
  std::vector<Region> result;
  result.reserve(waves.size());
  for (Positions& wave : waves) result.push_back(At(std::move(wave)));
  return result;
}

std::vector<Segment> Dataflow::Segments(NodeTest is_exit) const {
  std::vector<Segment> segments(1);
  for (const Node* node : nodes_) {
    if (is_exit(*node)) {
      segments.back().exit = node;
      segments.emplace_back();
    } else {
      segments.back().nodes.push_back(node);
    }
  }
  std::map<uint64_t, Value> live;
  const auto use = [&](const Values& values) {
    for (const Value value : values) {
      if (!IsConstant(value)) live.emplace(value.id(), value);
    }
  };
  use(results_);
  size_t segment = segments.size() - 1;
  for (size_t position = nodes_.size(); segment > 0 && position-- > 0;) {
    for (const Value output : nodes_[position]->outputs()) live.erase(output.id());
    if (nodes_[position] == segments[segment - 1].exit) {
      --segment;
      for (const auto& [id, value] : live) segments[segment].live.push_back(value);
    }
    use(operands_[position]);
  }
  return segments;
}

}  // namespace thaw
