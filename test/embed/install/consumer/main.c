// A program that knows nothing of Heddle.
#include <stdio.h>

#include "squares.h"

int main(void) {
  printf("sum of squares: %ld\n", sum_of_squares());
  return 0;
}
