// Making complex numbers and taking them apart.
#include "core/ir/formulas.h"
#include "core/ir/ops/complex.h"
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

template <Value (*Function)(Value)>
Values Unary(OpContext& op) {
  return {Function(op.Input(0))};
}

Value Angle(Value z) { return Atan2(Imag(z), Real(z)); }

Values FromParts(OpContext& op) { return {Complex(op.Input(0), op.Input(1))}; }
Values ConjugateTranspose(OpContext& op) {
  return {TransposeBy(Conj(op.Input(0)), op.Input(1, 1))};
}

constexpr Translator kTranslators[] = {
    {"Complex", FromParts},
    {"Real", Unary<Real>},
    {"Imag", Unary<Imag>},
    {"Conj", Unary<Conj>},
    {"ComplexAbs", Unary<Magnitude>},
    {"Angle", Unary<Angle>},
    {"ConjugateTranspose", ConjugateTranspose},
};

}  // namespace

Translators ComplexNumbersTranslators() { return kTranslators; }

}  // namespace thaw::tf
