// Ops that models are known to hold, and that are refused with more than their name.
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

constexpr Translator kTable[] = {
    {.ops = "XlaCallModule",
     .limits = "it holds a whole program in StableHLO, which is not a TensorFlow graph",
     .remedy = "export TensorFlow ops: call jax2tf.convert with native_serialization=False, in a "
               "release of JAX that has it, or build a Keras model on the TensorFlow backend"},
    {.ops = "PyFunc PyFuncStateless EagerPyFunc",
     .limits = "it calls a Python function, which the model's file does not hold",
     .remedy = "write the function in TensorFlow ops, or cut it off with --inputs or --outputs"},
    {.ops = "Eig Qr SelfAdjointEig SelfAdjointEigV2 Svd",
     .limits = "ONNX has no matrix factorisations, and the signs of the factors depend on "
               "TensorFlow's own algorithm",
     .remedy = "factorise outside the model and name the factors in --inputs, or pass the op "
               "through with --custom-ops"},
    {.ops = "EncodeJpeg EncodeJpegVariableQuality EncodePng EncodeWav",
     .limits = "ONNX cannot write the bytes of an image or a sound file",
     .remedy = "name the tensor that it encodes in --outputs"},
};

}  // namespace

Translators InexpressibleTranslators() { return kTable; }

}  // namespace thaw::tf
