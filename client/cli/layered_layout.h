// Placing a small directed graph in layers, from top to bottom.
#pragma once

#include <vector>

namespace thaw::cli {

struct LayoutBox {
  double width = 0;
  // The positions of the boxes that lead to it: each once, and not its own.
  std::vector<int> sources;
};

struct Layout {
  struct Point {
    double x = 0;
    int layer = 0;
  };
  struct Route {
    // The upper box's centre, a point in each layer between, and the lower box's centre.
    std::vector<Point> points;
    // It closes a cycle, and leads from the lower box to the upper.
    bool leads_up = false;
  };

  // The centre of each box. No two overlap, and no route passes through one.
  std::vector<Point> boxes;
  std::vector<Route> routes;
  double width = 0;
  int layers = 0;
};

Layout LayOut(const std::vector<LayoutBox>& boxes);

}  // namespace thaw::cli
