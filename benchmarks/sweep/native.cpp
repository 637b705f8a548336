// Calls the C++ interface for the sweep, which loads this library and does the timing.
#include <liftwood/liftwood.hpp>

using liftwood::UpliftModel;

extern "C" {
#pragma GCC visibility push(default)

const UpliftModel* sweep_load(const char* path) { return new UpliftModel(UpliftModel::load(path)); }

void sweep_free(const UpliftModel* model) { delete model; }

void sweep_train(ArrowArrayStream* stream, const char* parameters, size_t threads) {
  UpliftModel::train(*stream, parameters, threads);
}

size_t sweep_decide(const UpliftModel* model, const ArrowSchema* schema, const ArrowArray* batch,
                    size_t threads) {
  return model->decide(*schema, *batch, threads).rows;
}

/// Scores the rows of a row-major matrix one by one.
double sweep_predict_rows(const UpliftModel* model, const double* values, size_t rows) {
  std::vector<liftwood::RowValue> row(model->features().size());
  std::vector<double> outcomes(model->arms().size());
  double total = 0;
  for (size_t i = 0; i < rows; ++i) {
    for (liftwood::RowValue& value : row) value = *values++;
    model->predict_row(row, outcomes);
    total += outcomes[0];
  }
  return total;
}

#pragma GCC visibility pop
}
