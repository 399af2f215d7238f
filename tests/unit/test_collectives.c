#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "common/array.h"
#include "tracecp/collectives.h"

#define KIND(name) TC_COLLECTIVE_##name

static void kernels_are_known_by_name(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        enum tc_collective_kind kind;
    } cases[] = {
        {"ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)",
         KIND(ALL_REDUCE)},
        {"_Z40ncclDevKernel_ReduceScatter_Sum_f32_RING_LL", KIND(REDUCE_SCATTER)},
        {"ncclDevKernel_Reduce_Sum_f32_RING_LL", KIND(REDUCE)},
        {"ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclDevComm*)", KIND(SEND_RECV)},
        {"ncclSymkDevKernel_AllGather_STMC", KIND(ALL_GATHER)},
        {"ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)", KIND(OTHER)},
        {"rccl_main_kernel(ncclDevComm*, unsigned long, ncclWork*)", KIND(OTHER)},
        {"void vllm::cross_device_reduce_1stage<__nv_bfloat16, 2>(vllm::RankData*)",
         KIND(ALL_REDUCE)},
        {"void deep_ep::intranode::dispatch<8, 768, 8192>(int4*)", KIND(ALL_TO_ALL)},
        {"void deep_ep::internode_ll::combine<7168>(void*)", KIND(ONE_SIDED)},
        {"void deep_ep::layout::get_dispatch_layout<256, 4, 8>(long const*)", KIND(NONE)},
        {"void (anonymous namespace)::multimem_all_gather_kernel<16>(char*)", KIND(ALL_GATHER)},
        {"void (anonymous namespace)::two_shot_all_reduce_kernel_inplace<float, 16, 8>(float**)",
         KIND(ALL_REDUCE)},
        {"c10d::symmetric_memory::barrier_kernel(unsigned int**, int)", KIND(BARRIER)},
        {"c10d::nvshmem_extension::allToAllV(void*, void*)", KIND(ALL_TO_ALL)},
        {"void flashinfer::trtllm_allreduce_fusion::allreduce_fusion_kernel_oneshot_lamport<1>()",
         KIND(ALL_REDUCE)},
        {"void userbuffers_fp16_sum_inplace_gpu_rr_rs_oop<8>(int)", KIND(REDUCE_SCATTER)},
        {"void userbuffers_fp16_sum_inplace_gpu_rw_ag<8>(int)", KIND(ALL_GATHER)},
        {"triton_poi_fused_all_reduce_0", KIND(NONE)},
        {"void at::native::reduce_kernel<512, 1>(int)", KIND(NONE)},
        {"void scale<ncclDataType_t>(ncclComm*)", KIND(NONE)},
        {"", KIND(NONE)},
    };
    for (size_t i = 0; i < TC_LENGTH(cases); i++) {
        if (tc_collective_kind_of_kernel(cases[i].name) != cases[i].kind)
            fail_msg("%s", cases[i].name);
    }
}

static void calls_are_known_in_each_spelling(void **state)
{
    (void)state;
    assert_int_equal(tc_collective_kind_of_call("ncclAllReduce"), KIND(ALL_REDUCE));
    assert_int_equal(tc_collective_kind_of_call("_reduce_scatter_base"), KIND(REDUCE_SCATTER));
    assert_int_equal(tc_collective_kind_of_call("nccl:all_to_all"), KIND(ALL_TO_ALL));
    assert_int_equal(tc_collective_kind_of_call("recv 0<-1"), KIND(SEND_RECV));
    assert_int_equal(tc_collective_kind_of_call("coalesced"), KIND(OTHER));
}

static void the_user_adds_and_removes(void **state)
{
    (void)state;
    setenv("TRACECP_COLLECTIVES", " ,-, swap_*_halo , my_all_gather,-nccl_helper,", 1);
    assert_int_equal(tc_collective_kind_of_kernel("void swap_x_halo<3>(float*)"), KIND(OTHER));
    assert_int_equal(tc_collective_kind_of_kernel("my_all_gather"), KIND(ALL_GATHER));
    assert_int_equal(tc_collective_kind_of_kernel("nccl_helper(int)"), KIND(NONE));
    assert_int_equal(tc_collective_kind_of_kernel("ncclDevKernel_SendRecv"), KIND(SEND_RECV));
    assert_int_equal(tc_collective_kind_of_kernel("gemm"), KIND(NONE));
    unsetenv("TRACECP_COLLECTIVES");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_are_known_by_name),
        cmocka_unit_test(calls_are_known_in_each_spelling),
        cmocka_unit_test(the_user_adds_and_removes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
