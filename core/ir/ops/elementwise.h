// Ops that work element by element. Operands broadcast as in NumPy and share one element type.
// Floats follow IEEE 754, and integers wrap.
#pragma once

#include "core/ir/builder.h"

namespace thaw {
namespace op {

// For numbers. Round goes to even. Sign and Relu keep NaN.
extern const OpDef kNeg, kAbs, kSign, kRelu;
// For floats.
extern const OpDef kFloor, kCeil, kRound, kSqrt, kExp, kLog, kSin, kCos, kTan, kAsin, kAcos, kAtan,
    kSinh, kCosh, kTanh, kAsinh, kAcosh, kAtanh, kErf, kSigmoid, kSoftplus;
// Floats to bool.
extern const OpDef kIsNan, kIsInf;
// Composites for floats. LeakyRelu is x > 0 ? x : alpha * x, and Elu x > 0 ? x : exp(x) - 1.
// Erfc is 1 - Erf(x).
extern const OpDef kLeakyRelu, kElu, kSelu, kErfc;
// Attributes "min" and "max", floats. Keeps NaN. A composite.
extern const OpDef kClip;

// Integer Div truncates, and Mod takes the dividend's sign, both as in C. Max and Min give NaN if
// either operand is.
extern const OpDef kAdd, kSub, kMul, kDiv, kMod, kPow, kMax, kMin;
// To bool. Equal takes every element type.
extern const OpDef kEqual, kLess, kLessEqual;
// For bool.
extern const OpDef kNot, kAnd, kOr;
// For integers. A shift's count is from 0 to the width less one; ShiftRight keeps the sign.
extern const OpDef kBitAnd, kBitOr, kBitXor, kShiftLeft, kShiftRight;

// condition ? a : b, for every element type.
extern const OpDef kSelect;
// Attribute "to". See Tensor::Cast.
extern const OpDef kCast;

}  // namespace op

Value Abs(Value x);
Value Sign(Value x);
Value Relu(Value x);
Value Floor(Value x);
Value Ceil(Value x);
Value Round(Value x);
Value Sqrt(Value x);
Value Exp(Value x);
Value Log(Value x);
Value Sin(Value x);
Value Cos(Value x);
Value Tanh(Value x);
Value Sigmoid(Value x);
Value Softplus(Value x);
Value IsNan(Value x);
Value IsInf(Value x);
Value Clip(Value x, double min, double max);
Value Not(Value x);
Value operator-(Value x);

// In each of these, at least one operand is a value.
Value Binary(const OpDef& op, const Operand& a, const Operand& b);
Value operator+(const Operand& a, const Operand& b);
Value operator-(const Operand& a, const Operand& b);
Value operator*(const Operand& a, const Operand& b);
Value operator/(const Operand& a, const Operand& b);
Value Mod(const Operand& a, const Operand& b);
Value Pow(const Operand& a, const Operand& b);
Value Max(const Operand& a, const Operand& b);
Value Min(const Operand& a, const Operand& b);
Value Equal(const Operand& a, const Operand& b);
Value NotEqual(const Operand& a, const Operand& b);
Value Less(const Operand& a, const Operand& b);
Value LessEqual(const Operand& a, const Operand& b);
Value Greater(const Operand& a, const Operand& b);
Value GreaterEqual(const Operand& a, const Operand& b);
Value And(Value a, Value b);
Value Or(Value a, Value b);
// Rounding towards minus infinity, so that the remainder has the divisor's sign.
Value FloorDiv(const Operand& a, const Operand& b);
Value FloorMod(const Operand& a, const Operand& b);

// At least one of `a` and `b` is a value.
Value Select(Value condition, const Operand& a, const Operand& b);
Value Cast(Value x, DType to);

}  // namespace thaw
