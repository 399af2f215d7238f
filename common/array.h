/* Arrays that grow. A zeroed array is empty; free(array.at) releases it. */
#ifndef TRACECP_COMMON_ARRAY_H
#define TRACECP_COMMON_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TC_NONE UINT32_MAX /* no index */

#define TC_ARRAY(type)            \
    struct {                      \
        type *at;                 \
        uint32_t count, capacity; \
    }

#define TC_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define TC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TC_MAX(a, b) ((a) > (b) ? (a) : (b))

/* `at` is the address of the array's pointer. On failure the array is unchanged. */
bool tc_array_grow(void *at, uint32_t *capacity, size_t item_size);

/* Gives back the room beyond the array's count. */
void tc_array_shrink(void *at, uint32_t *capacity, uint32_t count, size_t item_size);
#define TC_SHRINK(array) \
    tc_array_shrink(&(array).at, &(array).capacity, (array).count, sizeof *(array).at)

/* Appends a value, and gives false if memory is short. */
#define TC_PUSH(array, ...)                                                 \
    (((array).count < (array).capacity ||                                   \
      tc_array_grow(&(array).at, &(array).capacity, sizeof *(array).at)) && \
     ((array).at[(array).count] = (__VA_ARGS__), ++(array).count))

#endif
