#include "client/cli/command.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "client/cli/option_values.h"

namespace thaw::cli {
namespace {

using testing::HasSubstr;
using Strings = std::vector<std::string>;

v1::ConvertOptions OptionsOf(Strings flags) {
  flags.insert(flags.begin(), {"convert", "m.pb", "-o", "out/m.onnx"});
  return ParseCommand(flags).options;
}

// `expected` is ConvertOptions as text, without the format and the output's name.
void ExpectOptions(const Strings& flags, const std::string& expected) {
  v1::ConvertOptions wanted;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(
      "format: FORMAT_ONNX output_name: 'm.onnx' " + expected, &wanted));
  EXPECT_EQ(OptionsOf(flags).DebugString(), wanted.DebugString());
}

std::string ErrorOf(const Strings& arguments) {
  try {
    ParseCommand(arguments);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

std::string FlagError(Strings flags) {
  flags.insert(flags.begin(), {"convert", "m.pb", "-o", "m.onnx"});
  return ErrorOf(flags);
}

TEST(CommandTest, HasAFlagForEveryOption) {
  const Command command = ParseCommand({"split",
                                        "m.pb",
                                        "--output=m.json",
                                        "--at=t",
                                        "--outline=s",
                                        "--precision=fp16",
                                        "--quantize=weights",
                                        "--detailed-report",
                                        "--inputs=a",
                                        "--outputs=b",
                                        "--signature=s",
                                        "--tag=t",
                                        "--use-default=c",
                                        "--ignore-default=d",
                                        "--set-input=e=1",
                                        "--expose-state",
                                        "--inputs-as-nchw=a",
                                        "--outputs-as-nchw=b",
                                        "--rename-inputs=x",
                                        "--rename-outputs=y",
                                        "--opset=13",
                                        "--external-data",
                                        "--allow-float32",
                                        "--extra-domain=com.microsoft",
                                        "--custom-ops=Op",
                                        "--optimize=none",
                                        "--disable-pass=layout",
                                        "--dump-ir=ir",
                                        "--verify-data=d.npz",
                                        "--verify-tolerance=0.1"});
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  v1::ConvertOptions::GetReflection()->ListFields(command.options, &fields);
  EXPECT_EQ(fields.size(), v1::ConvertOptions::GetDescriptor()->field_count());
}

TEST(CommandTest, TakesInputsAsPeopleTypeThem) {
  for (const Strings& flags : std::vector<Strings>{
           {"--inputs", "a:0,b:0[1,-1,3]"},
           {"--inputs", " a:0 , b:0 [ 1, None, 3 ], "},
           {"--inputs=a:0,b:0(1,?,3,)"},
           {"--inputs", "a:0", "--inputs", "b:0[1,-1,3]"},
           {"--inputs", "a:0,", "b:0[1,", "-1,", "3]"},
       }) {
    ExpectOptions(flags, "inputs {name: 'a:0'} inputs {name: 'b:0' shape {dims: [1, -1, 3]}}");
  }
  ExpectOptions({"--inputs", "scalar[]"}, "inputs {name: 'scalar' shape {}}");
}

TEST(CommandTest, KeepsCommasInsideAFixedValue) {
  ExpectOptions({"--set-input", "a=False, b=[1, 2],c=-1,2", "--set-input", "d=x=y"},
                "fixed_inputs {name: 'a' value: 'False'} fixed_inputs {name: 'b' value: '[1, 2]'}"
                "fixed_inputs {name: 'c' value: '-1,2'} fixed_inputs {name: 'd' value: 'x=y'}");
}

TEST(CommandTest, TakesCustomOps) {
  ExpectOptions({"--custom-ops", "Print,Top:my.ops[1=k]"},
                "custom_ops {op: 'Print' domain: 'ai.onnx.converters.tensorflow'}"
                "custom_ops {op: 'Top' domain: 'my.ops' input_attributes {key: 1 value: 'k'}}");
}

TEST(CommandTest, TakesTf2onnxSpellings) {
  for (const char* flag : {"--graphdef", "--input", "--saved-model", "--checkpoint"}) {
    const Command command =
        ParseCommand({"convert", flag, "my_model", "--output", "my_model.onnx"});
    EXPECT_EQ(command.model, "my_model");
    EXPECT_EQ(command.output, "my_model.onnx");
  }
  ExpectOptions({"--signature_def=a_b", "--use_default", "c_d", "--large_model", "--fold_const",
                 "--custom-ops", "Op:mine", "--extra_opset", "mine:1,ai.onnx.contrib:1"},
                "signature: 'a_b' use_default: 'c_d' external_data: true "
                "extra_domains: 'ai.onnx.contrib' custom_ops {op: 'Op' domain: 'mine'}");
  EXPECT_THAT(FlagError({"--keras", "m.h5"}), HasSubstr("export the model"));
  EXPECT_THAT(FlagError({"--continue_on_error"}), HasSubstr("does not apply"));
}

TEST(CommandTest, TheExtensionOrTheFlagChoosesTheFormat) {
  EXPECT_EQ(ParseCommand({"convert", "m.pb", "-o", "M.MS"}).options.format(), v1::FORMAT_MSLITE);
  const Command batch = ParseCommand({"convert", "a.pb", "--output-dir=d", "--format=MSLite"});
  EXPECT_EQ(batch.batch.at(0).output, "d/a.ms");
  ExpectOptions({"--precision=FP32", "--quantize=none", "--optimize=default"}, "");
}

TEST(CommandTest, OnlyAPageAsksForDetails) {
  ExpectOptions({"--report=r.json", "--json"}, "");
  ExpectOptions({"--report=r.json", "--report=r.HTML"}, "detailed_report: true");
}

TEST(CommandTest, TakesOptionsAsPeopleTypeThem) {
  ExpectOptions({"-opset", "15", "—verify", "–outputs=y"}, "opset: 15 verify: true outputs: 'y'");
  EXPECT_TRUE(ParseCommand({"-q", "convert", "m.pb", "-output", "m.onnx"}).quiet);
  EXPECT_EQ(ParseCommand({"convert", "m.pb", "--output-dir=~/out"}).output_folder,
            Variable("HOME") + "/out");
  EXPECT_EQ(ParseCommand({"inspect", "--", "-verbose"}).model, "-verbose");
  for (const Strings& arguments : {Strings{"version"}, {"-V"}, {"convert", "--version"}}) {
    EXPECT_EQ(ParseCommand(arguments).action, Command::Action::kShowVersion);
  }
}

TEST(CommandTest, NamesTheMistake) {
  EXPECT_EQ(FlagError({"--report", "--verify"}), "--report needs a value: FILE");
  EXPECT_EQ(FlagError({"--quantize"}), "--quantize needs a value: none|weights");
  EXPECT_EQ(FlagError({"--output=n.onnx"}), "--output is given more than once");
  EXPECT_THAT(FlagError({"--report=r.pdf"}), HasSubstr(".html"));
  EXPECT_THAT(ErrorOf({"split", "m.pb", "-o", "m.json"}), HasSubstr("where to split"));
  EXPECT_THAT(ErrorOf({"split", "m.pb", "-o", "m.onnx", "--at=t"}), HasSubstr("manifest"));
  EXPECT_THAT(ErrorOf({"split", "m.pb", "-o", "d/m.json", "--at=t", "--report=d/m.part0.onnx"}),
              HasSubstr("file of the result"));
  EXPECT_THAT(ErrorOf({"completion", "csh"}), HasSubstr("bash, zsh or fish"));
  EXPECT_THAT(FlagError({"--at", "t"}), HasSubstr("'thaw split'"));
  EXPECT_THAT(FlagError({"--precision", "int8"}), HasSubstr("fp32 or fp16"));
  EXPECT_THAT(FlagError({"--fmk=TF"}), HasSubstr("does not apply"));
  EXPECT_EQ(FlagError({"--xyzzy"}), "unknown option '--xyzzy'");
  EXPECT_THAT(ErrorOf({}), HasSubstr("give a command"));
  EXPECT_THAT(ErrorOf({"m.pb"}), HasSubstr("'m.pb' is not a command"));
  EXPECT_THAT(ErrorOf({"convert", "m.pb"}), HasSubstr("-o"));
  EXPECT_THAT(ErrorOf({"inspect"}), HasSubstr("path of a model"));
  EXPECT_THAT(ErrorOf({"convert", "m.pb", "-o", "m.tflite"}), HasSubstr("onnx and mslite"));
  EXPECT_THAT(FlagError({"--ouputs", "y"}), HasSubstr("did you mean '--outputs'"));
  EXPECT_THAT(FlagError({"--outputs", "y", "z"}), HasSubstr("unexpected argument 'z'"));
  EXPECT_THAT(FlagError({"--input", "x:0"}), HasSubstr("--inputs its tensors"));
  EXPECT_THAT(FlagError({"--inputs", "x[1,2"}), HasSubstr("brackets"));
  EXPECT_THAT(FlagError({"--inputs", "x[1,,2]"}), HasSubstr("not a dimension"));
  EXPECT_THAT(FlagError({"--inputs", "x[-2]"}), HasSubstr("not a dimension"));
  EXPECT_THAT(FlagError({"--inputs", "x[1] y"}), HasSubstr("commas between"));
  EXPECT_THAT(FlagError({"--set-input", "training"}), HasSubstr("NAME=VALUE"));
  EXPECT_THAT(FlagError({"--opset", "11"}), HasSubstr("13 to 22"));
  EXPECT_THAT(FlagError({"--expose-state", "--reset-state"}), HasSubstr("excludes"));
  EXPECT_THAT(FlagError({"--server", "localhost"}), HasSubstr("HOST:PORT"));
  EXPECT_THAT(FlagError({"--report", "./m.onnx"}), HasSubstr("file of the result"));
  EXPECT_THAT(FlagError({"--report", "m.pb"}), HasSubstr("names the model"));
}

}  // namespace
}  // namespace thaw::cli
