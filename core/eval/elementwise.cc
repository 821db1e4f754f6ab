#include "core/ir/ops/elementwise.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/eval/kernel.h"

namespace thaw::eval {
namespace {

using Arithmetic = Tensor::Arithmetic;

// Integers are computed as 64 bits, sign-extended if the type is signed, and wrap on the way back.
using Bits = uint64_t;

int64_t Signed(Bits x) { return static_cast<int64_t>(x); }
int Width(DType type) { return 8 * SizeOf(type); }
bool Below(Bits a, Bits b, DType type) { return IsSigned(type) ? Signed(a) < Signed(b) : a < b; }

// Either function is null where the op does not take such operands.
struct UnaryFormula {
  const OpDef* op;
  double (*real)(double x);
  Bits (*integer)(Bits x, DType type) = nullptr;
};

struct BinaryFormula {
  const OpDef* op;
  double (*real)(double a, double b);
  Bits (*integer)(Bits a, Bits b, DType type);
};

Bits Quotient(Bits a, Bits b, DType type) {
  if (b == 0) Refuse(Code::kShapeMismatch, "an integer is divided by zero");
  if (!IsSigned(type)) return a / b;
  if (Signed(b) == -1 && a == ~Bits{0} << (Width(type) - 1)) {
    Refuse(Code::kShapeMismatch, "the lowest integer is divided by -1");
  }
  return Signed(a) / Signed(b);
}

Bits Remainder(Bits a, Bits b, DType type) {
  return IsSigned(type) && Signed(b) == -1 ? 0 : a - Quotient(a, b, type) * b;
}

Bits Power(Bits base, Bits exponent, DType type) {
  if (Below(exponent, 0, type)) Refuse(Code::kShapeMismatch, "an integer has a negative power");
  Bits result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if (exponent & 1) result *= base;
  }
  return result;
}

Bits ShiftCount(Bits count, DType type) {
  if (count >= Width(type)) Refuse(Code::kShapeMismatch, "a shift's count is out of range");
  return count;
}

constexpr auto kUnary = std::to_array<UnaryFormula>({
    {&op::kNeg, [](double x) { return -x; }, [](Bits x, DType) { return -x; }},
    {&op::kAbs, [](double x) { return std::abs(x); },
     [](Bits x, DType type) { return Below(x, 0, type) ? -x : x; }},
    {&op::kSign, [](double x) { return std::isnan(x) ? x : (x > 0) - (x < 0); },
     [](Bits x, DType type) { return Below(x, 0, type) ? ~Bits{0} : Bits{x != 0}; }},
    {&op::kRelu, [](double x) { return x < 0 ? 0 : x; },
     [](Bits x, DType type) { return Below(x, 0, type) ? 0 : x; }},
    {&op::kFloor, [](double x) { return std::floor(x); }},
    {&op::kCeil, [](double x) { return std::ceil(x); }},
    {&op::kRound, [](double x) { return std::nearbyint(x); }},
    {&op::kSqrt, [](double x) { return std::sqrt(x); }},
    {&op::kExp, [](double x) { return std::exp(x); }},
    {&op::kLog, [](double x) { return std::log(x); }},
    {&op::kSin, [](double x) { return std::sin(x); }},
    {&op::kCos, [](double x) { return std::cos(x); }},
    {&op::kTan, [](double x) { return std::tan(x); }},
    {&op::kAsin, [](double x) { return std::asin(x); }},
    {&op::kAcos, [](double x) { return std::acos(x); }},
    {&op::kAtan, [](double x) { return std::atan(x); }},
    {&op::kSinh, [](double x) { return std::sinh(x); }},
    {&op::kCosh, [](double x) { return std::cosh(x); }},
    {&op::kTanh, [](double x) { return std::tanh(x); }},
    {&op::kAsinh, [](double x) { return std::asinh(x); }},
    {&op::kAcosh, [](double x) { return std::acosh(x); }},
    {&op::kAtanh, [](double x) { return std::atanh(x); }},
    {&op::kErf, [](double x) { return std::erf(x); }},
    {&op::kErfc, [](double x) { return std::erfc(x); }},
    {&op::kSigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }},
    {&op::kSoftplus,
     [](double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }},
    {&op::kIsNan, [](double x) -> double { return std::isnan(x); }},
    {&op::kIsInf, [](double x) -> double { return std::isinf(x); }},
    {&op::kNot, nullptr, [](Bits x, DType) -> Bits { return x == 0; }},
});

// Floats are added, subtracted, multiplied and divided by Tensor::Combined.
constexpr auto kBinary = std::to_array<BinaryFormula>({
    {&op::kAdd, nullptr, [](Bits a, Bits b, DType) { return a + b; }},
    {&op::kSub, nullptr, [](Bits a, Bits b, DType) { return a - b; }},
    {&op::kMul, nullptr, [](Bits a, Bits b, DType) { return a * b; }},
    {&op::kDiv, nullptr, Quotient},
    {&op::kMod, [](double a, double b) { return std::fmod(a, b); }, Remainder},
    {&op::kPow, [](double a, double b) { return std::pow(a, b); }, Power},
    {&op::kMax, [](double a, double b) { return std::isnan(b) || a < b ? b : a; },
     [](Bits a, Bits b, DType type) { return Below(a, b, type) ? b : a; }},
    {&op::kMin, [](double a, double b) { return std::isnan(b) || b < a ? b : a; },
     [](Bits a, Bits b, DType type) { return Below(b, a, type) ? b : a; }},
    {&op::kEqual, [](double a, double b) -> double { return a == b; },
     [](Bits a, Bits b, DType) -> Bits { return a == b; }},
    {&op::kLess, [](double a, double b) -> double { return a < b; },
     [](Bits a, Bits b, DType type) -> Bits { return Below(a, b, type); }},
    {&op::kLessEqual, [](double a, double b) -> double { return a <= b; },
     [](Bits a, Bits b, DType type) -> Bits { return !Below(b, a, type); }},
    {&op::kAnd, nullptr, [](Bits a, Bits b, DType) -> Bits { return a != 0 && b != 0; }},
    {&op::kOr, nullptr, [](Bits a, Bits b, DType) -> Bits { return a != 0 || b != 0; }},
    {&op::kBitAnd, nullptr, [](Bits a, Bits b, DType) { return a & b; }},
    {&op::kBitOr, nullptr, [](Bits a, Bits b, DType) { return a | b; }},
    {&op::kBitXor, nullptr, [](Bits a, Bits b, DType) { return a ^ b; }},
    {&op::kShiftLeft, nullptr, [](Bits a, Bits b, DType type) { return a << ShiftCount(b, type); }},
    {&op::kShiftRight, nullptr,
     [](Bits a, Bits b, DType type) -> Bits {
       return IsSigned(type) ? Signed(a) >> ShiftCount(b, type) : a >> ShiftCount(b, type);
     }},
});

template <typename Formulas>
const auto& FormulaOf(const Node& node, const Formulas& formulas, DType type) {
  const auto& formula = *std::find_if(formulas.begin(), formulas.end(),
                                      [&](const auto& entry) { return node.Is(*entry.op); });
  const bool integral = IsInteger(type) || type == DType::kBool;
  if (!(IsFloat(type) && formula.real) && !(integral && formula.integer)) {
    Refuse(Code::kUnsupportedForm,
           Cat(node.op().name, " of ", ToString(type), " cannot be evaluated"));
  }
  return formula;
}

Tensors Unary(const Node& node, const Tensors& in) {
  const Tensor& x = in[0];
  const DType type = x.dtype();
  const UnaryFormula& formula = FormulaOf(node, kUnary, type);
  if (IsFloat(type)) {
    std::vector<double> values = x.Doubles();
    for (double& value : values) value = formula.real(value);
    return {Tensor::FromDoubles(node.output().dtype(), x.dims(), values)};
  }
  Ints values = x.Integers();
  for (int64_t& value : values) value = Signed(formula.integer(value, type));
  return {Tensor::FromInts(node.output().dtype(), x.dims(), values)};
}

Tensors BinaryKernel(const Node& node, const Tensors& in) {
  const Ints dims = ResultDims(node);
  const Tensor a = in[0].BroadcastTo(dims);
  const Tensor b = in[1].BroadcastTo(dims);
  const DType type = a.dtype();
  const BinaryFormula& formula = FormulaOf(node, kBinary, type);
  if (IsFloat(type)) {
    std::vector<double> values = a.Doubles();
    const std::vector<double> others = b.Doubles();
    std::transform(values.begin(), values.end(), others.begin(), values.begin(), formula.real);
    return {Tensor::FromDoubles(node.output().dtype(), dims, values)};
  }
  Ints values = a.Integers();
  const Ints others = b.Integers();
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = Signed(formula.integer(values[i], others[i], type));
  }
  return {Tensor::FromInts(node.output().dtype(), dims, values)};
}

Tensors EqualKernel(const Node& node, const Tensors& in) {
  if (in[0].dtype() != DType::kString) return BinaryKernel(node, in);
  const Ints dims = ResultDims(node);
  const std::vector<std::string> a = in[0].BroadcastTo(dims).Strings();
  const std::vector<std::string> b = in[1].BroadcastTo(dims).Strings();
  Ints same(a.size());
  for (size_t i = 0; i < a.size(); ++i) same[i] = a[i] == b[i];
  return {Tensor::FromInts(DType::kBool, dims, same)};
}

// The operand on which the arithmetic is recorded.
int Subject(const Node& node, const Tensors& in) {
  return (node.Is(op::kAdd) || node.Is(op::kMul)) && in[1].size() > in[0].size() ? 1 : 0;
}

template <Arithmetic kArithmetic>
Tensors ArithmeticKernel(const Node& node, const Tensors& in) {
  if (!IsFloat(in[0].dtype())) return BinaryKernel(node, in);
  const int subject = Subject(node, in);
  return {in[subject].BroadcastTo(ResultDims(node)).Combined(kArithmetic, in[1 - subject])};
}

double ArithmeticWork(const Node& node, const Tensors& in) {
  const int subject = Subject(node, in);
  const int64_t size = Product(ResultDims(node));
  const bool recorded =
      IsFloat(in[0].dtype()) && in[subject].size() == size && in[1 - subject].size() < size;
  return recorded ? 0 : 2 * static_cast<double>(size);
}

Tensors ClipKernel(const Node& node, const Tensors& in) {
  const double low = node.attrs().Float("min");
  const double high = node.attrs().Float("max");
  std::vector<double> values = in[0].Doubles();
  for (double& value : values) value = std::min(std::max(value, low), high);
  return {Tensor::FromDoubles(in[0].dtype(), in[0].dims(), values)};
}

Tensors SelectKernel(const Node& node, const Tensors& in) {
  const Ints dims = ResultDims(node);
  const int64_t size = Product(dims);
  const Tensors choices = {in[1].BroadcastTo(dims).Reshaped({size}),
                           in[2].BroadcastTo(dims).Reshaped({size})};
  Ints positions = in[0].BroadcastTo(dims).Integers();
  for (int64_t i = 0; i < size; ++i) positions[i] = positions[i] != 0 ? i : size + i;
  return {Tensor::Concat(choices, 0).Take(dims, positions)};
}

Tensors CastKernel(const Node& node, const Tensors& in) {
  const DType to = node.output().dtype();
  for (DType type : {in[0].dtype(), to}) {
    if (!IsFloat(type) && !IsInteger(type) && type != DType::kBool) {
      Refuse(Code::kUnsupportedForm, Cat("a Cast of ", ToString(type), " cannot be evaluated"));
    }
  }
  return {in[0].Cast(to)};
}

}  // namespace

KernelTable ElementwiseKernels() {
  static const std::vector<Kernel> kKernels = [] {
    std::vector<Kernel> kernels = {
        {&op::kAdd, ArithmeticKernel<Arithmetic::kAdd>, ArithmeticWork},
        {&op::kSub, ArithmeticKernel<Arithmetic::kSub>, ArithmeticWork},
        {&op::kMul, ArithmeticKernel<Arithmetic::kMul>, ArithmeticWork},
        {&op::kDiv, ArithmeticKernel<Arithmetic::kDiv>, ArithmeticWork},
        {&op::kEqual, EqualKernel},
        {&op::kClip, ClipKernel},
        {&op::kSelect, SelectKernel},
        {&op::kCast, CastKernel, NoWork},
    };
    for (const UnaryFormula& formula : kUnary) kernels.push_back({formula.op, Unary});
    for (const BinaryFormula& formula : kBinary) {
      const auto is_for_op = [&](const Kernel& kernel) { return kernel.op == formula.op; };
      if (std::none_of(kernels.begin(), kernels.end(), is_for_op)) {
        kernels.push_back({formula.op, BinaryKernel});
      }
    }
    return kernels;
  }();
  return kKernels;
}

}  // namespace thaw::eval
