// Reads a step of a loop as the cell of a recurrent layer.
#pragma once

#include <optional>
#include <vector>

#include "core/ir/ops/recurrent.h"
#include "core/passes/columns.h"

namespace thaw {

// What picks the sequences of a batch that take a step.
struct StepMask {
  Value condition;  // bool, one for each row.
  bool live_when = true;

  bool operator==(const StepMask& other) const {
    return live_when == other.live_when && SameValue(condition, other.condition);
  }
};

// A Select between whole rows.
struct RowChoice {
  StepMask mask;
  Value live;
  Value dead;

  RowChoice Flipped() const { return {{mask.condition, !mask.live_when}, dead, live}; }
};
std::optional<RowChoice> AsRowChoice(const Node& node);

struct Cell {
  const OpDef* op = nullptr;
  // The weights, bias, peepholes and attributes, made in the current graph.
  RecurrentLayer layer;
  // What is joined to give a step's x.
  std::vector<Columns> inputs;
  // The loop's variables; `memory` is an Lstm's cell, and else -1.
  int state = -1;
  int memory = -1;
  // The new state, before any mask.
  Value output;
  std::optional<StepMask> mask;
  // If not null, the variable holds the op's state times this matrix.
  Value projection;
};

// The cell whose state is the given variable. Its inputs are not looked at.
std::optional<Cell> ReadCell(const Loop& loop, int variable);

}  // namespace thaw
