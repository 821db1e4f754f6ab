// How large the int64 values of a module can be, and what is left of them in 32 bits.
//
// Sizes, indices and counts of trips are taken to fit, and so is arithmetic on them alone: no
// tensor of the runtime has 2^31 elements. All else is bounded from types and constants.
#pragma once

#include <cstdint>
#include <limits>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/ir/module.h"

namespace thaw::mslite {

// Whether that use, or what it moves the elements on to, asks how they compare, so that it does
// best with a value that is held within int32.
bool PrefersHeld(const Use& use);

// Whether every run uses all elements of an input as indices, so that all must be in range.
bool IsAllIndices(Value input);

class Magnitudes {
 public:
  // Says that an int64 value of any size is held within int32, and does not wrap.
  void SetHeld(Value value);
  // Says that all elements of an int64 value are indices.
  void SetIndices(Value value);

  // The nodes whose results would differ, and those that give an output which would.
  std::vector<const Node*> NodesThatOverflow(const Module& module);
  // After NodesThatOverflow.
  bool Fits(Value value) const { return Of(value).Fits(); }

 private:
  static constexpr double kAny = std::numeric_limits<double>::infinity();

  // What stands for an element that does not fit.
  enum class Remains : uint8_t { kLowBits, kNearestEnd, kNothing };

  struct Bounds {
    double low = -kAny;
    double high = kAny;
    Remains remains = Remains::kLowBits;
    // Made of sizes and small constants alone.
    bool is_size = false;
    // A size that a loop carries, and that may so grow with every trip.
    bool is_carried = false;

    bool Fits() const { return is_size || (low >= INT32_MIN && high <= INT32_MAX); }
    bool Keeps(Remains what) const { return Fits() || remains == what; }
    friend bool operator==(const Bounds&, const Bounds&) = default;
  };

  static Bounds Size(bool is_carried = false);
  static Bounds OfType(DType dtype);
  static Bounds OfConstant(const Tensor& tensor);
  static Bounds Either(const Bounds& a, const Bounds& b);
  static Bounds Arithmetic(const OpDef& op, const Bounds& a, const Bounds& b);

  Bounds Of(Value value) const;
  Bounds OfCast(const Node& node) const;
  Bounds OfResult(const Node& node, int index) const;
  bool Carry(const Node& loop);
  void FindIndices(const std::vector<Node*>& order);
  bool GroupsIndices(const Node& unique) const;
  bool Suffices(const Node& node, int operand) const;

  // By value id.
  std::unordered_map<uint64_t, Bounds> bounds_;
  std::unordered_set<uint64_t> held_;
  std::unordered_set<uint64_t> indices_;
  // The nodes, by id, whose results only ever decide indices and sizes.
  std::unordered_set<uint32_t> index_arithmetic_;
};

}  // namespace thaw::mslite
