// Trains from an Arrow stream, loads a model and scores single rows.
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <liftwood/liftwood.hpp>

#include "customers.hpp"

namespace {

using liftwood::UpliftModel;

constexpr int64_t kRows = 20'000;
constexpr const char* kParameters = R"({
  "treatment": "offer", "control": 0, "outcome": "profit", "features": ["age", "region", "spend"],
  "method": "forest", "n_estimators": 50, "max_depth": 7, "min_samples_leaf": 5, "adjust": false,
  "propensity": "constant"
})";

void train(const char* path) {
  example::Customers customers(kRows);
  ArrowArrayStream stream = customers.stream();
  const UpliftModel model = UpliftModel::train(stream, kParameters);
  for (const std::string& warning : model.warnings()) std::fprintf(stderr, "%s\n", warning.c_str());
  model.save(path);
  std::printf("%s\n", model.signature().c_str());
}

/// Prints the recommended arm, and then the outcome under each arm.
void score(const UpliftModel& model, std::span<char*> words) {
  std::vector<liftwood::RowValue> row;
  for (const char* word : words) {
    char* end = nullptr;
    const double number = std::strtod(word, &end);
    const bool is_number = end != word && *end == '\0';
    row.push_back(is_number ? liftwood::RowValue(number) : liftwood::RowValue(word));
  }
  std::vector<double> outcomes(model.arms().size());
  const liftwood::RowDecision decision = model.decide_row(row, outcomes);
  std::printf("%s", model.arms()[decision.recommended].c_str());
  for (const double outcome : outcomes) std::printf(" %.17g", outcome);
  std::printf("\n");
}

/// Each row differs from the last, as in a service, so that the processor cannot learn the way down a tree.
void time_rows(const UpliftModel& model) {
  constexpr int64_t kCalls = 10 * kRows;
  const example::Customers customers(kRows);
  std::vector<double> outcomes(model.arms().size());
  const std::clock_t start = std::clock();
  for (int64_t call = 0; call < kCalls; ++call) model.predict_row(customers.row(call % kRows), outcomes);
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  std::printf("%.2f microseconds of processor time a row\n", seconds * 1e6 / kCalls);
}

}  // namespace

int main(int count, char** words) try {
  const std::string_view command = count >= 3 ? words[1] : "";
  if (command == "train") {
    train(words[2]);
  } else if (command == "score") {
    score(UpliftModel::load(words[2]), {words + 3, words + count});
  } else if (command == "time") {
    time_rows(UpliftModel::load(words[2]));
  } else {
    std::fprintf(stderr, "Usage: embed train MODEL | embed score MODEL VALUE... | embed time MODEL\n");
    return 2;
  }
} catch (const liftwood::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
