// Hash tables. A table is a vector of keys and their values; of equal keys the last counts.
#include <algorithm>

#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "core/ir/ops/strings.h"
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/importer.h"
#include "core/tf_parser/pieces.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

Resources& StateOf(const OpContext& op) { return op.importer().resources(); }

Values DeclareImmutable(OpContext& op) {
  return {StateOf(op).Declare(op, Resources::Kind::kTable)};
}

// A dense table saves all of its buckets, and marks those not in use with special keys. Here it
// starts with just those keys.
Values DeclareMutable(OpContext& op) {
  Value keys = op.Constant(Tensor::Zeros(op.ElementType("key_dtype"), {0}));
  for (int i = 0; i < op.input_count(); ++i) {
    const Tensor& special = op.ConstTensor(i);
    op.Require(special.rank() == 0, "has keys that are vectors",
               "combine each key into one number");
    keys = Concat({keys, op.Constant(special.Reshaped({1}))}, 0);
  }
  Ints dims = {op.input_count()};
  if (const AttrValue* value_shape = op.FindAttr("value_shape")) {
    const Shape shape = value_shape->ShapeValue();
    op.Require(shape.is_static(), "has values of an open shape");
    for (int64_t size : shape.sizes()) dims.push_back(size);
  }
  const Value values = op.Constant(Tensor::Zeros(op.ElementType("value_dtype"), dims));
  return {StateOf(op).Declare(op, Resources::Kind::kTable, {keys, values})};
}

const Resources::Resource& ResourceOf(const OpContext& op) {
  const Resources::Resource* table = StateOf(op).Find(op.RawInput(0));
  op.Require(table != nullptr && table->kind == Resources::Kind::kTable,
             "takes a table that is decided at run time");
  return *table;
}

struct Entries {
  Value keys;
  Value values;
};

// With one axis for the entries.
Entries Flattened(const OpContext& op, Value keys, Value values) {
  const Values& unset = ResourceOf(op).unset;
  const Value value_shape = unset.empty() ? op.Vector(Ints()) : ShapeOf(unset[1], 1);
  return {Flatten(keys), Reshape(values, {SizeOf(keys), value_shape})};
}

Entries Read(const OpContext& op) {
  const Values state = StateOf(op).Read(ResourceOf(op).handle);
  return Flattened(op, state[0], state[1]);
}

// What stands for the table if the node that fills it was refused; else null. The fault is that
// node's.
Value Unfilled(const OpContext& op) {
  const Value keys = StateOf(op).Read(ResourceOf(op).handle)[0];
  return keys.dtype() == DType::kUnknown ? keys : Value();
}

template <Values (*kTranslate)(OpContext&)>
Values IfFilled(OpContext& op) {
  const Value unfilled = Unfilled(op);
  return unfilled ? Values{unfilled} : kTranslate(op);
}

Values Write(const OpContext& op, const Entries& entries) {
  StateOf(op).Write(op.RawInput(0), {entries.keys, entries.values});
  return {};
}

Value PositionsIn(Value keys, Value x) {
  return IsInteger(keys.dtype()) ? Lookup(Int64(x), Int64(keys)) : Lookup(x, keys);
}

Values Import(OpContext& op) { return Write(op, Flattened(op, op.Input(1), op.Input(2))); }

// Leaves out the entries that `keys` name.
Entries Without(const Entries& entries, Value keys) {
  const Value kept = TruePositions(Less(PositionsIn(keys, entries.keys), 0));
  return {Gather(entries.keys, kept), Gather(entries.values, kept)};
}

Values Insert(OpContext& op) {
  const Entries added = Flattened(op, op.Input(1), op.Input(2));
  const Entries old = Without(Read(op), added.keys);
  return Write(op, {Concat({old.keys, added.keys}, 0), Concat({old.values, added.values}, 0)});
}

Values Remove(OpContext& op) { return Write(op, Without(Read(op), Flatten(op.Input(1)))); }

Values Find(OpContext& op) {
  const Entries table = Read(op);
  const Value positions = PositionsIn(table.keys, op.Input(1));
  const Value fallback = op.Input(2);
  const int value_rank = table.values.rank() - 1;
  // Position -1 picks one more value.
  const auto pick = [&](Value missing) {
    const Value last = Expand(missing, {1, ShapeOf(table.values, 1)});
    return Gather(Concat({table.values, last}, 0), positions);
  };
  if (fallback.constant() != nullptr && fallback.rank() <= value_rank) return {pick(fallback)};
  const Value is_missing = WithTrailingAxes(Less(positions, 0), value_rank);
  return {Select(is_missing, fallback, pick(ZeroLike(table.values)))};
}

Values Size(OpContext& op) {
  Entries table = Read(op);
  if (const Values& unset = ResourceOf(op).unset; !unset.empty()) table = Without(table, unset[0]);
  const Value counts = Equal(PositionsIn(table.keys, table.keys), Positions(table.keys));
  return {ReduceSum(Int64(counts), {0})};
}

// The lines of a vocabulary. TensorFlow drops every carriage return.
std::vector<std::string> ReadLines(const OpContext& op) {
  const std::string name = ConstText(op, 1, "file name");
  std::string text(ReadAsset(op.importer().model(), name).bytes());
  std::erase(text, '\r');
  std::vector<std::string> lines = absl::StrSplit(text, '\n');
  if (lines.back().empty()) lines.pop_back();
  if (const int64_t size = op.Int("vocab_size", -1); size >= 0) {
    if (size > std::ssize(lines)) {
      Refuse(Code::kMalformedModel,
             Cat("the asset '", name, "' has ", lines.size(), " lines instead of ", size));
    }
    lines.resize(size);
  }
  if (const auto empty = std::find(lines.begin(), lines.end(), ""); empty != lines.end()) {
    Refuse(Code::kMalformedModel,
           Cat("line ", empty - lines.begin() + 1, " of the asset '", name, "' is empty"));
  }
  return lines;
}

// `role` is "key" or "value".
Value ReadColumn(const OpContext& op, std::vector<std::string> lines, std::string_view role) {
  constexpr int64_t kLineNumber = -1;
  const AttrValue* type = FindAttr(ResourceOf(op).node->attrs, Cat(role, "_dtype"));
  op.Require(type != nullptr, "fills a table that has no types");
  const DType dtype = type->Type().element();
  const int64_t column = op.Int(Cat(role, "_index"));
  const int64_t offset = op.Int("offset", 0);
  if (column == kLineNumber) return op.Vector(Iota(0, std::ssize(lines))) + offset;

  const std::string_view delimiter = op.String("delimiter", "\t");
  op.Require(delimiter.size() == 1, "needs a delimiter of one byte");
  for (size_t i = 0; column >= 0 && i < lines.size(); ++i) {
    const std::vector<std::string> fields = absl::StrSplit(lines[i], delimiter[0]);
    if (column >= std::ssize(fields)) {
      Refuse(Code::kMalformedModel, Cat("line ", i + 1, " of the vocabulary has too few columns"));
    }
    lines[i] = fields[column];
  }
  const Value texts = Texts(op.module(), std::move(lines));
  if (dtype == DType::kString) return texts;
  const Value numbers = StringCast(texts, dtype);
  if (numbers.constant() == nullptr) {
    Refuse(Code::kMalformedModel, Cat("a ", role, " in the vocabulary is not of type ", dtype));
  }
  // TensorFlow adds the offset to numbers of this type alone.
  return dtype == DType::kInt32 ? numbers + offset : numbers;
}

Values ImportFile(OpContext& op) {
  const std::vector<std::string> lines = ReadLines(op);
  return Write(op, {ReadColumn(op, lines, "key"), ReadColumn(op, lines, "value")});
}

constexpr Translator kTable[] = {
    {.ops = "HashTable HashTableV2", .translate = DeclareImmutable},
    {.ops = "MutableHashTable MutableHashTableV2 MutableHashTableOfTensors "
            "MutableHashTableOfTensorsV2",
     .translate = DeclareMutable},
    {.ops = "MutableDenseHashTableV2", .translate = DeclareMutable, .limits = "Scalar keys."},
    {.ops = "InitializeTable InitializeTableV2 LookupTableImport LookupTableImportV2",
     .translate = Import},
    {.ops = "InitializeTableFromTextFile InitializeTableFromTextFileV2",
     .translate = ImportFile,
     .limits = "The file must be an asset of a SavedModel."},
    {.ops = "LookupTableInsert LookupTableInsertV2", .translate = IfFilled<Insert>},
    {.ops = "LookupTableRemoveV2", .translate = IfFilled<Remove>},
    {.ops = "LookupTableFind LookupTableFindV2",
     .translate = IfFilled<Find>,
     .limits =
         "Keys that a run computes are searched one by one; for strings that needs opset 19."},
    {.ops = "LookupTableSize LookupTableSizeV2", .translate = IfFilled<Size>},
    {.ops = "LookupTableExport LookupTableExportV2",
     .limits = "the order of the entries depends on TensorFlow's own hash table",
     .remedy = "keep the keys in a constant, and look them up"},
};

}  // namespace

Translators TablesTranslators() { return kTable; }

}  // namespace thaw::tf
