// Makes a plain `swift test` run four test cases at a time.
//
// Left alone, Swift Testing starts all of them at once. On a small machine each step of a test then waits minutes
// behind the others, which real timeouts and the ages of rows cannot bear. A package has no setting for the limit, so
// it is put in the environment before the tests start. A value that is there already stands.

#include "CTestWidth.h"

#include <stdlib.h>

static const char variable[] = "SWT_EXPERIMENTAL_MAXIMUM_PARALLELIZATION_WIDTH";

__attribute__((constructor)) static void limit_test_width(void) { setenv(variable, "4", 0); }

int test_width(void) {
  const char *width = getenv(variable);
  return width ? atoi(width) : 0;
}
