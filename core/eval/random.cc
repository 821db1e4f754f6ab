// Random numbers.
#include "core/ir/ops/random.h"

#include <array>
#include <cmath>
#include <random>

#include "core/eval/kernel.h"
#include "core/ir/formulas.h"

namespace thaw::eval {
namespace {

Tensors Draw(const Node& node, const Tensors& in) {
  const DType dtype = node.output().dtype();
  const Ints dims = in[0].Integers();
  std::vector<double> values(CheckedSize(dims));
  std::mt19937_64 engine(std::random_device{}());
  if (node.Is(op::kRandomNormal)) {
    std::normal_distribution<double> normal;
    for (double& value : values) value = normal(engine);
  } else {
    // Only as many bits as the type holds, so that nothing rounds to 1.
    const int bits = FormatOf(dtype).fraction_bits;
    for (double& value : values) {
      value = std::ldexp(static_cast<double>(engine() >> (64 - bits)), -bits);
    }
  }
  return {Tensor::FromDoubles(dtype, dims, values)};
}

constexpr auto kKernels =
    std::to_array<Kernel>({{&op::kRandomUniform, Draw}, {&op::kRandomNormal, Draw}});

}  // namespace

KernelTable RandomKernels() { return kKernels; }

}  // namespace thaw::eval
