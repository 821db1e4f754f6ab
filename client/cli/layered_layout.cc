#include "client/cli/layered_layout.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

namespace thaw::cli {
namespace {

constexpr double kGap = 16;
constexpr int kSweeps = 8;
constexpr int kRelaxations = 60;

struct Edge {
  int upper = 0;
  int lower = 0;
  bool leads_up = false;
};

// An order in which sources come first, but for as few as this greedy choice has to turn round.
std::vector<int> RanksOf(const std::vector<LayoutBox>& boxes) {
  std::vector<int> ranks(boxes.size(), -1);
  for (int rank = 0; rank < std::ssize(boxes); ++rank) {
    // Ready, or else reached already, or else anything; then the first.
    std::pair<int, int> best(3, 0);
    for (int box = 0; box < std::ssize(boxes); ++box) {
      if (ranks[box] >= 0) continue;
      const std::vector<int>& sources = boxes[box].sources;
      const auto placed =
          std::ranges::count_if(sources, [&](int source) { return ranks[source] >= 0; });
      const int wait = placed > 0 ? 1 : 2;
      best = std::min(best, {placed == std::ssize(sources) ? 0 : wait, box});
    }
    ranks[best.second] = rank;
  }
  return ranks;
}

// Each after all that lead into its upper box.
std::vector<Edge> EdgesOf(const std::vector<LayoutBox>& boxes) {
  const std::vector<int> ranks = RanksOf(boxes);
  std::vector<Edge> edges;
  for (int box = 0; box < std::ssize(boxes); ++box) {
    for (const int source : boxes[box].sources) {
      edges.push_back(ranks[source] < ranks[box] ? Edge{source, box} : Edge{box, source, true});
    }
  }
  std::ranges::stable_sort(edges, {}, [&](const Edge& edge) { return ranks[edge.upper]; });
  return edges;
}

std::vector<int> LayersOf(size_t count, const std::vector<Edge>& edges) {
  constexpr int kUnused = std::numeric_limits<int>::max();
  std::vector<int> layers(count);
  // Edges that leave, less those that enter.
  std::vector<int> pull(count);
  for (const Edge& edge : edges) {
    layers[edge.lower] = std::max(layers[edge.lower], layers[edge.upper] + 1);
    ++pull[edge.upper];
    --pull[edge.lower];
  }
  // A box moves down to its first user where that shortens the edges.
  int lowest = kUnused;
  for (size_t i = edges.size(); i-- > 0;) {
    const int box = edges[i].upper;
    lowest = std::min(lowest, layers[edges[i].lower] - 1);
    if (i > 0 && edges[i - 1].upper == box) continue;
    if (pull[box] > 0) layers[box] = lowest;
    lowest = kUnused;
  }
  return layers;
}

// Boxes, and the points at which edges cross a layer.
class Grid {
 public:
  int Add(int layer, double width) {
    if (layer >= std::ssize(rows_)) rows_.resize(layer + 1);
    const int cell = static_cast<int>(cells_.size());
    cells_.push_back(
        {.layer = layer, .width = width, .x = static_cast<double>(rows_[layer].size())});
    rows_[layer].push_back(cell);
    return cell;
  }

  // Where the long edges from the box `source` cross `layer`: they share their way down.
  int Crossing(int source, int layer) {
    std::vector<int>& lane = lanes_[source];
    const int step = layer - cells_[source].layer - 1;
    if (step == std::ssize(lane)) lane.push_back(Add(layer, 0));
    return lane[step];
  }

  void Link(int upper, int lower) {
    if (std::ranges::count(cells_[upper].neighbours, lower) > 0) return;
    cells_[upper].neighbours.push_back(lower);
    cells_[lower].neighbours.push_back(upper);
  }

  // Returns the width.
  double Arrange() {
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      for (size_t layer = 1; layer < rows_.size(); ++layer) Order(rows_[layer], layer - 1);
      for (size_t layer = rows_.size(); layer-- > 1;) Order(rows_[layer - 1], layer);
    }
    for (int round = 0; round < kRelaxations; ++round) {
      for (const std::vector<int>& row : rows_) Relax(row);
    }
    for (int round = 0; round < kSweeps; ++round) {
      for (const auto& [source, lane] : lanes_) Straighten(lane);
    }
    double left = std::numeric_limits<double>::max();
    for (const Cell& cell : cells_) left = std::min(left, cell.x - (cell.width / 2));
    double width = 0;
    for (Cell& cell : cells_) {
      cell.x -= left;
      width = std::max(width, cell.x + (cell.width / 2));
    }
    return width;
  }

  Layout::Point PointOf(int cell) const { return {cells_[cell].x, cells_[cell].layer}; }
  int layers() const { return static_cast<int>(rows_.size()); }

 private:
  struct Cell {
    int layer = 0;
    double width = 0;
    double x = 0;
    std::vector<int> neighbours;
  };

  // Sorts a row by the mean place of each cell's neighbours in `layer`, so that few edges cross.
  void Order(std::vector<int>& row, size_t layer) {
    for (const int index : row) {
      Cell& cell = cells_[index];
      double sum = 0;
      int count = 0;
      for (const int neighbour : cell.neighbours) {
        if (std::cmp_not_equal(cells_[neighbour].layer, layer)) continue;
        sum += cells_[neighbour].x;
        ++count;
      }
      if (count > 0) cell.x = sum / count;
    }
    std::ranges::stable_sort(row, {}, [&](int index) { return cells_[index].x; });
    const double middle = static_cast<double>(row.size() - 1) / 2;
    for (size_t i = 0; i < row.size(); ++i) cells_[row[i]].x = static_cast<double>(i) - middle;
  }

  // Moves a row's cells as near to their neighbours as their order and widths allow: least squares,
  // by pooling adjacent cells that would overlap.
  void Relax(const std::vector<int>& row) {
    struct Pool {
      double sum = 0;
      double weight = 0;
      size_t end = 0;
      double mean() const { return sum / weight; }
    };
    std::vector<Pool> pools;
    std::vector<double> offsets;
    double left = 0;
    for (const int index : row) {
      const Cell& cell = cells_[index];
      offsets.push_back(left + (cell.width / 2));
      left += cell.width + kGap;
      // A slight pull to the middle keeps the picture narrow.
      constexpr double kToMiddle = 0.02;
      Pool pool = {.sum = -offsets.back() * kToMiddle, .weight = kToMiddle, .end = offsets.size()};
      for (const int neighbour : cell.neighbours) {
        // Boxes line up with boxes, and a long edge with itself.
        const double weight = (cell.width == 0) == (cells_[neighbour].width == 0) ? 1 : 0.1;
        pool.sum += weight * (cells_[neighbour].x - offsets.back());
        pool.weight += weight;
      }
      for (; !pools.empty() && pools.back().mean() > pool.mean(); pools.pop_back()) {
        pool.sum += pools.back().sum;
        pool.weight += pools.back().weight;
      }
      pools.push_back(pool);
    }
    size_t i = 0;
    for (const Pool& pool : pools) {
      for (; i < pool.end; ++i) cells_[row[i]].x = pool.mean() + offsets[i];
    }
  }

  // How far left and right a crossing may move.
  std::pair<double, double> RoomOf(int index) const {
    std::pair<double, double> room(std::numeric_limits<double>::lowest(),
                                   std::numeric_limits<double>::max());
    const std::vector<int>& row = rows_[cells_[index].layer];
    const auto at = std::ranges::find(row, index);
    if (at != row.begin()) room.first = cells_[at[-1]].x + (cells_[at[-1]].width / 2) + kGap;
    if (at + 1 != row.end()) room.second = cells_[at[1]].x - (cells_[at[1]].width / 2) - kGap;
    return room;
  }

  // Makes the lane vertical, in stretches as long as there is room for.
  void Straighten(const std::vector<int>& lane) {
    for (size_t first = 0; first < lane.size();) {
      auto [left, right] = RoomOf(lane[first]);
      size_t end = first + 1;
      for (; end < lane.size(); ++end) {
        const auto [next_left, next_right] = RoomOf(lane[end]);
        if (std::max(left, next_left) > std::min(right, next_right) + 1) break;
        left = std::max(left, next_left);
        right = std::min(right, next_right);
      }
      const double x = std::min(std::max(cells_[lane[(first + end) / 2]].x, left), right);
      for (; first < end; ++first) cells_[lane[first]].x = x;
    }
  }

  std::vector<Cell> cells_;
  std::vector<std::vector<int>> rows_;
  // The crossings below each box, from the top.
  std::map<int, std::vector<int>> lanes_;
};

}  // namespace

Layout LayOut(const std::vector<LayoutBox>& boxes) {
  const std::vector<Edge> edges = EdgesOf(boxes);
  const std::vector<int> layers = LayersOf(boxes.size(), edges);
  Grid grid;
  for (size_t box = 0; box < boxes.size(); ++box) grid.Add(layers[box], boxes[box].width);

  std::vector<std::vector<int>> paths;
  for (const Edge& edge : edges) {
    std::vector<int>& path = paths.emplace_back(1, edge.upper);
    for (int layer = layers[edge.upper] + 1; layer < layers[edge.lower]; ++layer) {
      path.push_back(grid.Crossing(edge.upper, layer));
    }
    path.push_back(edge.lower);
    for (size_t i = 1; i < path.size(); ++i) grid.Link(path[i - 1], path[i]);
  }

  Layout layout = {.width = grid.Arrange(), .layers = grid.layers()};
  for (int box = 0; box < std::ssize(boxes); ++box) layout.boxes.push_back(grid.PointOf(box));
  for (size_t i = 0; i < edges.size(); ++i) {
    Layout::Route& route = layout.routes.emplace_back(Layout::Route{.leads_up = edges[i].leads_up});
    for (const int cell : paths[i]) route.points.push_back(grid.PointOf(cell));
  }
  return layout;
}

}  // namespace thaw::cli
