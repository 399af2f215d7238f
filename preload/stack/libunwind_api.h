/* The little of libunwind that is used, so that building needs none of it. */
#ifndef TRACECP_PRELOAD_STACK_LIBUNWIND_API_H
#define TRACECP_PRELOAD_STACK_LIBUNWIND_API_H

#include <stdint.h>

#ifdef __aarch64__
#define TC_UNW_ARCHITECTURE "aarch64"
#else
#define TC_UNW_ARCHITECTURE "x86_64"
#endif

#define TC_UNW_GET_ACCESSORS "_U" TC_UNW_ARCHITECTURE "_get_accessors"
#define TC_UNW_LOCAL_ADDR_SPACE "_UL" TC_UNW_ARCHITECTURE "_local_addr_space"
#define TC_UNW_EUNSPEC 1

struct unw_addr_space;

/* The start of unw_accessors_t. */
struct tc_unw_accessors {
    void *find_proc_info, *put_unwind_info, *get_dyn_info_list_addr;
    int (*access_mem)(struct unw_addr_space *space, uint64_t address, uint64_t *value, int write,
                      void *argument);
};

#endif
