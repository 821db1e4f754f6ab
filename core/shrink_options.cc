#include "core/shrink_options.h"

namespace thaw {

ShrinkOptions ShrinkOptionsOf(const v1::ConvertOptions& options, int threads) {
  if (!v1::Precision_IsValid(options.precision()) || !v1::Quantize_IsValid(options.quantize())) {
    Refuse(Code::kInvalidOption, "the precision or quantisation is not one that this version has");
  }
  return {.float16 = options.precision() == v1::PRECISION_FP16,
          .int8 = options.quantize() == v1::QUANTIZE_WEIGHTS,
          .only_storage = options.format() == v1::FORMAT_MSLITE,
          .threads = threads};
}

}  // namespace thaw
