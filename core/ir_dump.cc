#include "core/ir_dump.h"

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/ir/text_form.h"

namespace thaw {

void IrDump::Add(std::string_view step, const Module& module) {
  const size_t number = texts_.size();
  texts_.emplace_back(Cat(number < 10 ? "0" : "", number, "-", step, ".txt"), ToText(module));
}

absl::Status IrDump::Write(std::string_view result_name, ModelSink& sink) const {
  for (const auto& [name, text] : texts_) {
    const absl::StatusOr<int> file =
        sink.Create(Cat(result_name, kIrDumpInfix, name), std::ssize(text));
    THAW_RETURN_IF_ERROR(file.status());
    THAW_RETURN_IF_ERROR(sink.Write(*file, 0, text));
  }
  return absl::OkStatus();
}

}  // namespace thaw
