// The families of ops that nearly every translator and rule needs.
#pragma once

// IWYU pragma: begin_exports
#include "core/ir/ops/control.h"
#include "core/ir/ops/elementwise.h"
#include "core/ir/ops/linear.h"
#include "core/ir/ops/movement.h"
#include "core/ir/ops/reduction.h"
#include "core/ir/ops/shaping.h"
// IWYU pragma: end_exports
