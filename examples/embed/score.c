/* Scores one customer through the C interface, with the model that `embed train` saves. */
#include <liftwood/liftwood.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char** words) {
  if (count != 5) {
    fprintf(stderr, "Usage: score_in_c MODEL AGE REGION SPEND\n");
    return 2;
  }
  const double numbers[] = {strtod(words[2], NULL), 0, strtod(words[4], NULL)};
  const char* texts[] = {NULL, words[3], NULL};
  double outcomes[2];
  uint8_t arm = 0;

  LiftwoodModel* model = liftwood_load(words[1]);
  const int failed = model == NULL || liftwood_score_row(model, numbers, texts, 3, outcomes, 2, &arm) < 0;
  if (failed) {
    fprintf(stderr, "%s\n", liftwood_last_error());
  } else {
    printf("%s %.17g %.17g\n", liftwood_arm(model, arm), outcomes[0], outcomes[1]);
  }
  liftwood_free(model);
  return failed;
}
