/* A fuzzer's bytes as the arguments of calls: mostly likely ones, and now and then the worst. */
#ifndef TESTS_FUZZ_SCRIPT_H
#define TESTS_FUZZ_SCRIPT_H

#include "tests/support/op_table.h"

/* Past its end, a script gives zeros. */
typedef struct script {
    const uint8_t *at, *end;
} script;

size_t next_below(script *s, size_t limit); /* up to 256 */
int64_t next_whole(script *s);
double next_number(script *s);
wgt_type next_type(script *s);
wgt_shape next_shape(script *s);
const char *next_name(script *s);

/* Changes up to three of an op's arguments. */
void change_setting(script *s, op_setting *setting);

#endif
