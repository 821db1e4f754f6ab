#include "core/passes/parts.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/base/text.h"
#include "core/eval/evaluator.h"
#include "core/ir/ops/control.h"
#include "core/passes/copier.h"

namespace thaw {
namespace {

class Divider {
 public:
  Divider(const Module& whole, const PartOptions& options)
      : whole_(whole), options_(options), flow_(whole.main()) {
    const Graph& main = whole.main();
    for (size_t i = 0; i < main.parameters().size(); ++i) {
      taken_.insert(whole.input_names[i]);
      input_names_[main.parameters()[i].id()] = whole.input_names[i];
    }
    for (size_t i = 0; i < main.results().size(); ++i) {
      const Value result = main.results()[i];
      taken_.insert(whole.output_names[i]);
      if (result.node().Is(op::kParameter) || result.node().Is(op::kConstant)) {
        uncomputed_.emplace_back(whole.output_names[i], result);
      } else {
        wanted_[result.id()].push_back(whole.output_names[i]);
      }
    }
    for (const auto& [name, value] : options.named) Want(value, name);
  }

  // Null if nothing needs it. Later parts must have been made.
  std::unique_ptr<Module> MakePart(const Region& region) {
    // The last part also gives the outputs that no node computes.
    std::vector<std::pair<std::string, Value>> outputs;
    for (const Node* node : region) {
      for (const Value value : node->outputs()) {
        const auto names = wanted_.find(value.id());
        if (names == wanted_.end()) continue;
        for (const std::string& name : names->second) outputs.emplace_back(name, value);
      }
    }
    Values inputs = flow_.BorderOf(region).inputs;
    for (const auto& [name, value] : std::exchange(uncomputed_, {})) {
      outputs.emplace_back(name, value);
      if (value.node().Is(op::kParameter) && std::count(inputs.begin(), inputs.end(), value) == 0) {
        inputs.push_back(value);
      }
    }
    if (outputs.empty()) return nullptr;
    std::sort(inputs.begin(), inputs.end(), [](Value a, Value b) { return a.id() < b.id(); });

    auto part = std::make_unique<Module>(FoldConstants, whole_.limits());
    Copier copier(whole_, *part);
    for (const Value input : inputs) copier.AddParameter(input);
    copier.Copy(region);
    Values results;
    for (const auto& [name, value] : outputs) {
      part->output_names.push_back(name);
      results.push_back(copier.CopyOf(value));
    }
    part->main().SetResults(results);
    part->input_names.resize(inputs.size());
    if (options_.finish) options_.finish(*part);
    NameInputs(*part, inputs);
    return part;
  }

 private:
  // The name under which earlier parts are to give `value`.
  const std::string& Want(Value value, const std::string& stem) {
    std::vector<std::string>& names = wanted_[value.id()];
    if (!names.empty()) return names[0];
    if (value.type().list) {
      throw Refusal(
          whole_.About(value.node(), {.code = Code::kInvalidOption,
                                      .message = "its result is a list, which no part can pass on",
                                      .remedy = "split where tensors are read from the list"}));
    }
    std::string name = Escaped(stem);
    while (!taken_.insert(name).second) name = Cat(Escaped(stem), "__", ++repeats_);
    return names.emplace_back(std::move(name));
  }

  // Removes the parameters that are not used; `inputs` are what all stand for.
  void NameInputs(Module& part, const Values& inputs) {
    Graph& main = part.main();
    main.Sweep();
    part.input_names.clear();
    int position = 0;
    for (const Value input : inputs) {
      const Value parameter = main.parameters()[position];
      if (parameter.uses().empty()) {
        main.RemoveParameter(position);
        continue;
      }
      ++position;
      // What a target holds against an input is the fault of a node that takes it.
      parameter.node().set_origin(parameter.uses()[0].user->origin());
      const auto given = input_names_.find(input.id());
      part.input_names.push_back(
          given != input_names_.end()
              ? given->second
              : Want(input, Cat(whole_.About(input.node(), {}).node, ":", input.index())));
      for (const auto& entry : whole_.input_defaults) {
        if (entry.first == part.input_names.back()) part.input_defaults.push_back(entry);
      }
    }
  }

  const Module& whole_;
  const PartOptions& options_;
  const Dataflow flow_;
  // By the id of a value.
  absl::flat_hash_map<uint64_t, std::string> input_names_;
  absl::flat_hash_map<uint64_t, std::vector<std::string>> wanted_;
  std::vector<std::pair<std::string, Value>> uncomputed_;
  absl::flat_hash_set<std::string> taken_;
  int64_t repeats_ = 0;
};

using NamedValues = std::map<std::string, Value>;

// Copies `part` into `joined`, of which its inputs become inputs unless they are among `tensors`.
void Append(const Module& part, Module& joined, NamedValues& tensors) {
  const Graph& main = part.main();
  Copier copier(part, joined);
  for (size_t i = 0; i < main.parameters().size(); ++i) {
    const auto [tensor, is_new] = tensors.try_emplace(part.input_names[i]);
    if (!is_new) {
      copier.Bind(main.parameters()[i], tensor->second);
      continue;
    }
    tensor->second = copier.AddParameter(main.parameters()[i]);
    joined.input_names.push_back(tensor->first);
    for (const auto& entry : part.input_defaults) {
      if (entry.first == tensor->first) joined.input_defaults.push_back(entry);
    }
  }
  copier.Copy(Dataflow(main).nodes());
  for (size_t i = 0; i < main.results().size(); ++i) {
    tensors[part.output_names[i]] = copier.CopyOf(main.results()[i]);
  }
}

void SetNamedResults(Module& module, const NamedValues& tensors) {
  Values results;
  for (const std::string& name : module.output_names) results.push_back(tensors.at(name));
  module.main().SetResults(results);
}

}  // namespace

std::vector<std::unique_ptr<Module>> MakeParts(const Module& whole,
                                               const std::vector<Region>& regions,
                                               const PartOptions& options) {
  Divider divider(whole, options);
  std::vector<std::unique_ptr<Module>> parts;
  for (size_t i = regions.size(); i-- > 0;) {
    if (std::unique_ptr<Module> part = divider.MakePart(regions[i]))
      parts.push_back(std::move(part));
  }
  std::reverse(parts.begin(), parts.end());
  return parts;
}

std::unique_ptr<Module> JoinParts(const std::vector<std::unique_ptr<Module>>& parts,
                                  const Module& whole) {
  auto joined = std::make_unique<Module>(FoldConstants, whole.limits());
  joined->input_names = whole.input_names;
  joined->output_names = whole.output_names;
  joined->input_defaults = whole.input_defaults;
  NamedValues tensors;
  Copier inputs(whole, *joined);
  for (size_t i = 0; i < whole.input_names.size(); ++i) {
    tensors[whole.input_names[i]] = inputs.AddParameter(whole.main().parameters()[i]);
  }
  for (const std::unique_ptr<Module>& part : parts) Append(*part, *joined, tensors);
  SetNamedResults(*joined, tensors);
  return joined;
}

void JoinNeighbours(std::vector<std::unique_ptr<Module>>& parts, const Module& whole,
                    absl::FunctionRef<bool(const Module&, const Module&)> belong_together) {
  absl::flat_hash_set<std::string> needed(whole.output_names.begin(), whole.output_names.end());
  for (size_t end = parts.size(); end > 0;) {
    size_t first = end - 1;
    while (first > 0 && belong_together(*parts[first - 1], *parts[first])) --first;
    if (end - first > 1) {
      auto joined = std::make_unique<Module>(FoldConstants, whole.limits());
      NamedValues tensors;
      for (size_t i = first; i < end; ++i) {
        const std::unique_ptr<Module> part = std::move(parts[i]);
        Append(*part, *joined, tensors);
        std::copy_if(part->output_names.begin(), part->output_names.end(),
                     std::back_inserter(joined->output_names),
                     [&](const std::string& name) { return needed.contains(name); });
      }
      SetNamedResults(*joined, tensors);
      parts[first] = std::move(joined);
    }
    needed.insert(parts[first]->input_names.begin(), parts[first]->input_names.end());
    end = first;
  }
  std::erase(parts, nullptr);
}

}  // namespace thaw
