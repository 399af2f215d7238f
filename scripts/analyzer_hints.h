/* clang-tidy sees one file at a time, and would follow paths on which tc_fail() gave true. */
#include "common/error.h"

#define tc_fail(...) (tc_fail(__VA_ARGS__), false)
