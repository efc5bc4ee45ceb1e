/* The range, mean and variance of a set of samples. */
#ifndef TOOLS_COMMAND_DATA_STATISTICS_H
#define TOOLS_COMMAND_DATA_STATISTICS_H

#include "tools/command/data/splits.h"

/* The size of a subsample that stands for the whole set. */
enum { SURVEY_SIZE = 1000 };

typedef struct value_range {
    double low, high;
} value_range;

/* Starts as zeros. */
typedef struct statistics {
    double *mean, *variance; /* of each feature */
    value_range range;
    double faint_peak; /* the peak that 95% of the nonzero samples reach */
    bool is_whole;     /* every value is a whole number */
} statistics;

value_range range_of(split part);

/* The largest magnitude in a range. A sample's "peak" is this, for the range of its values. */
double peak_of(value_range range);

/* Call statistics_free even after a failure. */
bool measure_statistics(statistics *s, split part);
void statistics_free(statistics *s);

typedef struct moments {
    double mean, variance;
} moments;

/* Of labels that are values. */
moments moments_of_labels(split part);

/* The value of a white pixel if the samples can be pictures, and otherwise 0. */
double white_level_of(value_range range);

#endif
