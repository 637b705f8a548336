#include "model/model.hpp"

#include <algorithm>

#include "base/digest.hpp"
#include "base/limits.hpp"

namespace liftwood {
namespace {

constexpr std::string_view kMagic = "LIFTWOOD";
constexpr uint32_t kFormatVersion = 1;

void refuse_past_limit(size_t bytes) {
  if (bytes > kMaxModelBytes) fail("The model takes ", bytes, " bytes; the most is ", kMaxModelBytes, ".");
}

}  // namespace

void Ensemble::check_against(const Manifest& manifest) const {
  expect_sound(base.size() == manifest.arms.size() && trees.size() <= 2 * kMaxTrees, "ensemble size");
  expect_sound(std::ranges::all_of(base, [](double value) { return std::isfinite(value); }) && divisor >= 1 &&
                   lowest <= highest,
               "ensemble");
  for (const Tree& tree : trees) tree.check_against(manifest.features, base.size());
}

void Model::check() const {
  expect_sound(manifest.parameters.starts_with('{'), "list of parameters");
  ensemble.check_against(manifest);
  policy.check_against(manifest);
  expect_sound(rows_by_bin.empty() ||
                   std::ranges::equal(rows_by_bin, manifest.features, {}, std::ranges::size, &Feature::bins),
               "bin counts");
  expect_sound(paired_trees % 2 == 0 && paired_trees <= ensemble.trees.size(), "tree pairs");
}

Bytes save_model(const Model& model) {
  Writer writer;
  writer.raw(kMagic.data(), kMagic.size());
  writer(kFormatVersion, model);
  Bytes file = writer.take();
  file += to_bytes(crc32(file));
  refuse_past_limit(file.size());
  return file;
}

Model load_model(std::string_view file) {
  if (!file.starts_with(kMagic)) fail("This is not a Liftwood model file.");
  refuse_past_limit(file.size());
  const size_t body_begin = kMagic.size() + sizeof(kFormatVersion);
  if (file.size() < body_begin + sizeof(uint32_t)) fail("The model file is truncated.");
  const auto version = from_bytes<uint32_t>(file.substr(kMagic.size(), sizeof(kFormatVersion)));
  if (version > kFormatVersion) {
    fail("The model file has format version ", version, ", which is newer than this release reads (",
         kFormatVersion, "). Upgrade Liftwood.");
  }
  const std::string_view checked = file.substr(0, file.size() - sizeof(uint32_t));
  if (version == 0 || from_bytes<uint32_t>(file.substr(checked.size())) != crc32(checked)) {
    fail("The model file is damaged or truncated: its checksum does not match.");
  }
  return from_bytes<Model>(checked.substr(body_begin));
}

}  // namespace liftwood
