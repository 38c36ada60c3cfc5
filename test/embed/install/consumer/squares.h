// A library that uses Heddle inside.
#ifndef SQUARES_H
#define SQUARES_H

// 1 + 4 + ... + 100, or -1 if the runtime fails.
long sum_of_squares(void);

#endif
