#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "core/base/address.h"
#include "core/base/chunks.h"
#include "core/base/file_sink.h"
#include "core/base/local_model.h"
#include "core/base/spool.h"
#include "core/base/status.h"

namespace thaw {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

class FolderTest : public testing::Test {
 protected:
  FolderTest() {
    std::string pattern = TemporaryFolder() + "/thaw-test-XXXXXX";
    folder_ = mkdtemp(pattern.data());
  }
  ~FolderTest() override { fs::remove_all(folder_); }

  std::string Path(const std::string& name) const { return folder_ / name; }

  void Put(const std::string& name, const std::string& content) const {
    fs::create_directories(fs::path(Path(name)).parent_path());
    std::ofstream(Path(name)) << content;
  }

  // Each file holds its own name.
  void PutAll(std::initializer_list<const char*> names) const {
    for (const char* name : names) Put(name, name);
  }

  std::map<std::string, std::string> Contents() const {
    std::map<std::string, std::string> contents;
    for (const auto& entry : fs::directory_iterator(folder_)) {
      std::getline(std::ifstream(entry.path()), contents[entry.path().filename()], '\n');
    }
    return contents;
  }

  // The contents of the files that are chosen for `name`.
  std::vector<std::string> Chosen(const std::string& name) const {
    const absl::StatusOr<LocalModel> model = MapLocalModel(Path(name));
    if (!model.ok()) return {model.status().ToString()};
    std::vector<std::string> contents;
    for (const ModelFile& file : model->source.files) contents.emplace_back(file.content.bytes());
    return contents;
  }

  Diagnostic RefusalOf(const std::string& name) const {
    return DiagnosticOf(MapLocalModel(Path(name)).status(), Code::kInternal);
  }

 private:
  fs::path folder_;
};

using LocalModelTest = FolderTest;
using FileSinkTest = FolderTest;

TEST_F(LocalModelTest, TakesOnlyASavedModelsOwnFiles) {
  PutAll({"m/saved_model.pb", "m/variables/v.index", "m/assets/deep/words", "m/notes.txt"});
  for (const char* path : {"m", "m/", "m/saved_model.pb"}) {
    EXPECT_THAT(Chosen(path),
                ElementsAre("m/assets/deep/words", "m/saved_model.pb", "m/variables/v.index"));
  }
  EXPECT_EQ(MapLocalModel(Path("m/"))->source.files.front().name, "assets/deep/words");
}

TEST_F(LocalModelTest, TakesTheNumericallyHighestVersion) {
  PutAll({"m/9/saved_model.pb", "m/10/saved_model.pbtxt", "m/11/unfinished", "m/z/saved_model.pb"});
  EXPECT_THAT(Chosen("m"), ElementsAre("m/10/saved_model.pbtxt"));
}

TEST_F(LocalModelTest, TakesOneCheckpointByAnyOfItsNames) {
  PutAll({"m-1.meta", "m-1.index", "m-1.data-00000-of-00001", "m-10.meta", "m-10.index",
          "m-10.data-00000-of-00001", "graph.pbtxt"});
  EXPECT_EQ(RefusalOf("").code, Code::kAmbiguousChoice);
  Put("checkpoint", "model_checkpoint_path: \"/elsewhere/m-1\"\n");
  for (const char* path :
       {"m-1", "m-1.meta", "m-1.index", "m-1.data-00000-of-00001", "checkpoint", ""}) {
    EXPECT_THAT(Chosen(path), ElementsAre("m-1.data-00000-of-00001", "m-1.index", "m-1.meta"));
  }
}

TEST_F(LocalModelTest, PairsAGraphWrittenOnceWithLaterValues) {
  PutAll({"m.meta", "m-9.index", "m-10.index"});
  EXPECT_THAT(Chosen("m-9"), ElementsAre("m-9.index", "m.meta"));
  EXPECT_THAT(Chosen("m.meta"), ElementsAre("m-10.index", "m.meta"));
  EXPECT_THAT(Chosen(""), ElementsAre("m-10.index", "m.meta"));
}

TEST_F(LocalModelTest, SaysWhatIsMissing) {
  PutAll({"weights.index", "empty/readme"});
  EXPECT_THAT(RefusalOf("weights").message, HasSubstr("'weights.meta' is missing"));
  EXPECT_THAT(RefusalOf("empty").message, HasSubstr("holds no saved_model.pb"));
  EXPECT_THAT(RefusalOf("absent.pb").message, HasSubstr("No such file"));
}

TEST_F(LocalModelTest, TakesAGraphAloneThoughAnotherToolLeftAMetaFile) {
  PutAll({"agent.bytes", "agent.bytes.meta"});
  EXPECT_THAT(Chosen("agent.bytes"), ElementsAre("agent.bytes"));
}

TEST_F(LocalModelTest, TakesTheOnlyGraphOfAFolder) {
  PutAll({"frozen.pb", "._frozen.pb", "labels.pbtxt"});
  EXPECT_THAT(Chosen(""), ElementsAre("frozen.pb"));
  PutAll({"other.pb"});
  EXPECT_THAT(RefusalOf("").message, HasSubstr("frozen.pb, other.pb"));
}

TEST_F(LocalModelTest, FollowsTheGivenLinkAndLinksThatStayInside) {
  PutAll({"m/saved_model.pb", "m/blob", "m/assets/a", "graph"});
  fs::create_symlink("../blob", Path("m/assets/b"));
  fs::create_symlink("m", Path("current"));
  fs::create_symlink("m/saved_model.pb", Path("latest.pb"));
  fs::create_symlink("../graph", Path("m/frozen.pb"));
  for (const char* path : {"current", "latest.pb"}) {
    EXPECT_THAT(Chosen(path), ElementsAre("m/assets/a", "m/blob", "m/saved_model.pb"));
  }
  EXPECT_THAT(Chosen("m/frozen.pb"), ElementsAre("graph"));
}

TEST_F(LocalModelTest, RefusesLinksThatLeave) {
  PutAll({"m2/saved_model.pb", "m/saved_model.pb", "m/assets/a", "serving/readme"});
  for (const auto& [link, target] :
       std::map<std::string, std::string>{{"m/assets/file", "m2/saved_model.pb"},
                                          {"m/assets/dir", "m2"},
                                          {"m/variables", "m2"},
                                          {"serving/1", "m2"}}) {
    fs::create_symlink(Path(target), Path(link));
    EXPECT_EQ(RefusalOf(link.substr(0, link.find('/'))).code, Code::kUnsafePath) << link;
    fs::remove(Path(link));
  }
}

TEST_F(LocalModelTest, DoesNotWaitOnAPipeInsideAModel) {
  PutAll({"saved_model.pb", "assets/a"});
  ASSERT_EQ(mkfifo(Path("assets/pipe").c_str(), S_IRWXU), 0);
  EXPECT_THAT(RefusalOf("").message, HasSubstr("not a regular file"));
}

TEST_F(FileSinkTest, ShowsNothingUntilCommit) {
  Put("m.onnx", "old");
  fs::permissions(Path("m.onnx"), fs::perms::owner_read | fs::perms::owner_write);
  FileSink sink(Path("m.onnx"));
  ASSERT_TRUE(sink.Write(*sink.Create("any name", 3), 0, "new").ok());
  ASSERT_TRUE(sink.Write(*sink.Create("m.onnx.data", 3), 1, "w").ok());
  EXPECT_THAT(Contents(), ElementsAre(Pair("m.onnx", "old")));
  ASSERT_TRUE(sink.Commit().ok());
  EXPECT_THAT(Contents(),
              ElementsAre(Pair("m.onnx", "new"), Pair("m.onnx.data", std::string("\0w\0", 3))));
  EXPECT_EQ(fs::status(Path("m.onnx")).permissions() & fs::perms::others_all, fs::perms::none);
}

TEST_F(FileSinkTest, LeavesNothingWhenDropped) {
  ASSERT_TRUE(FileSink(Path("m.onnx")).Create("m.onnx", 10).ok());
  EXPECT_THAT(Contents(), IsEmpty());
}

TEST_F(FileSinkTest, RefusesNamesThatReachOtherFiles) {
  FileSink sink(Path("m.onnx"));
  ASSERT_TRUE(sink.Create("m.onnx", 1).ok());
  for (const char* name : {"m.onnx", "", "..", "m.py", "../m.onnx.data", "m.onnx.d/../x"}) {
    EXPECT_FALSE(sink.Create(name, 1).ok()) << name;
  }
  EXPECT_FALSE(sink.Write(0, 1, "x").ok());
  EXPECT_FALSE(sink.Write(1, 0, "x").ok());
}

TEST_F(FileSinkTest, RefusesToReplaceTheInputUnderAnyName) {
  Put("m.pb", "graph");
  fs::create_symlink("m.pb", Path("soft"));
  fs::create_hard_link(Path("m.pb"), Path("hard"));
  for (const char* name : {"m.pb", "./m.pb", "soft", "hard"}) {
    FileSink sink(Path(name), MapLocalModel(Path("m.pb"))->ids);
    EXPECT_THAT(sink.Create(name, 1).status().ToString(), HasSubstr("will not be overwritten"));
  }
}

TEST_F(FileSinkTest, RefusesAFolderOrAMissingOne) {
  EXPECT_THAT(FileSink(Path("")).CheckDestination().ToString(), HasSubstr("is a folder"));
  EXPECT_THAT(FileSink(Path("no/m.onnx")).CheckDestination().ToString(), HasSubstr("No such"));
}

TEST(SpoolTest, CarriesFilesToAnotherDescriptor) {
  Spool writer(*File::CreateUnnamed(TemporaryFolder()));
  ChunkAssembler chunks(writer);
  ASSERT_TRUE(chunks.Declare("b", 4).ok());
  ASSERT_TRUE(chunks.Declare("a", 1).ok());
  ASSERT_TRUE(chunks.Declare("c", 0).ok());
  ASSERT_TRUE(chunks.Append(0, "12").ok());
  ASSERT_TRUE(chunks.Append(1, "x").ok());
  EXPECT_THAT(chunks.CheckWhole().ToString(), HasSubstr("3 of the 5 bytes"));
  EXPECT_TRUE(absl::IsInvalidArgument(chunks.Append(0, "345")));
  EXPECT_TRUE(absl::IsInvalidArgument(chunks.Append(3, "")));
  ASSERT_TRUE(chunks.Append(0, "34").ok());
  EXPECT_TRUE(chunks.CheckWhole().ok());

  Spool reader(File(dup(writer.file().descriptor())));
  for (const auto& entry : writer.entries())
    ASSERT_TRUE(reader.Declare(entry.name, entry.size).ok());
  const ModelSource source = *reader.Map();
  std::string listing;
  for (const ModelFile& file : source.files) {
    listing += file.name + "=" + std::string(file.content.bytes()) + ";";
  }
  EXPECT_EQ(listing, "a=x;b=1234;c=;");
}

TEST(AddressTest, ParsesHostAndPort) {
  for (const char* text : {"127.0.0.1:0", "localhost:50051", "[::1]:65535"}) {
    EXPECT_EQ(ToString(*Address::Parse(text)), text);
    EXPECT_TRUE(Address::Parse(text)->IsLoopback());
  }
  for (const char* text : {"0.0.0.0:1", "[::]:1", "127.example:1"}) {
    EXPECT_FALSE(Address::Parse(text)->IsLoopback()) << text;
  }
  for (const char* text : {"", "host", "host:", ":1", "host:65536", "host:1x", "http://host:1"}) {
    EXPECT_FALSE(Address::Parse(text)) << text;
  }
}

}  // namespace
}  // namespace thaw
