// A converter that also knows an op of its own: Snake, x + sin(frequency * x)^2 / frequency.
//
//   thaw-custom-translator MODEL OUT.onnx
#include <iostream>

#include "core/base/file_sink.h"
#include "core/base/local_model.h"
#include "core/convert.h"
#include "core/tf_parser/translator.h"

namespace {

thaw::Values Snake(thaw::tf::OpContext& op) {
  const double frequency = op.Float("frequency", 1);
  op.Require(frequency != 0, "needs a frequency other than 0");
  const thaw::Value x = op.Input(0);
  const thaw::Value wave = thaw::Sin(x * frequency);
  return {x + wave * wave / frequency};
}

constexpr thaw::tf::Translator kSnake = {.ops = "Snake", .translate = Snake};
constexpr const thaw::tf::Translator* kTranslators[] = {&kSnake};

class Printer final : public thaw::Listener {
 public:
  void OnDiagnostic(const thaw::v1::Diagnostic& diagnostic) override {
    std::cerr << diagnostic.node() << ": " << diagnostic.message() << '\n';
  }
};

absl::Status ConvertFile(const char* from, const char* to) {
  const absl::StatusOr<thaw::LocalModel> model = thaw::MapLocalModel(from);
  if (!model.ok()) return model.status();
  thaw::FileSink sink(to, model->ids);
  Printer printer;
  const absl::StatusOr<thaw::v1::Report> report =
      thaw::Convert(model->source, {}, sink, printer, {.translators = kTranslators});
  return report.ok() ? sink.Commit() : report.status();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: thaw-custom-translator MODEL OUT.onnx\n";
    return 2;
  }
  const absl::Status status = ConvertFile(argv[1], argv[2]);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
