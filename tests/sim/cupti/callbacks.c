/* The callback API: one subscriber, and the callbacks that it has enabled. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/sim/cupti/internal.h"

struct CUpti_Subscriber_st {
    CUpti_CallbackFunc function;
    void *argument;
};

static _Atomic(CUpti_SubscriberHandle) subscribed;
static atomic_bool enabled[CUPTI_CB_DOMAIN_SIZE][CUPTI_DRIVER_TRACE_CBID_SIZE];

static uint32_t id_count(CUpti_CallbackDomain domain)
{
    switch (domain) {
    case CUPTI_CB_DOMAIN_DRIVER_API:
        return sim_release.driver_ids;
    case CUPTI_CB_DOMAIN_RUNTIME_API:
        return sim_release.runtime_ids;
    case CUPTI_CB_DOMAIN_RESOURCE:
        return CUPTI_CBID_RESOURCE_SIZE;
    case CUPTI_CB_DOMAIN_SYNCHRONIZE:
        return CUPTI_CBID_SYNCHRONIZE_SIZE;
    case CUPTI_CB_DOMAIN_NVTX:
        return CUPTI_CBID_NVTX_SIZE;
    case CUPTI_CB_DOMAIN_STATE:
        return sim_release.version > SIM_CUPTI_11_8 ? CUPTI_CBID_STATE_SIZE : 0;
    default:
        return 0;
    }
}

static void call_back(CUpti_CallbackDomain domain, uint32_t id, const void *data)
{
    CUpti_SubscriberHandle subscriber = subscribed;
    if (!subscriber || !enabled[domain][id])
        return;
    sim_driver->count_callbacks(1);
    subscriber->function(subscriber->argument, domain, id, data);
    sim_driver->count_callbacks(-1);
}

void sim_call_back_api(struct sim_call *call, CUpti_ApiCallbackSite site)
{
    if (!enabled[call->domain][call->id])
        return;
    struct sim_place place = {0};
    CUcontext context = sim_driver->locate(NULL, NULL, &place);
    CUpti_CallbackData data = {
        .callbackSite = site,
        .functionName = call->name,
        .functionParams = call->params,
        .functionReturnValue = site == CUPTI_API_EXIT ? &call->result : NULL,
        .symbolName = call->kernel_name,
        .context = context,
        .contextUid = place.context,
        .correlationData = &call->client_data,
        .correlationId = call->correlation,
    };
    call_back(call->domain, call->id, &data);
}

void sim_call_back_resource(const struct sim_resource *resource)
{
    static const uint32_t ids[] = {
        [SIM_CONTEXT_CREATED] = CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
        [SIM_CONTEXT_ENDING] = CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
        [SIM_STREAM_CREATED] = CUPTI_CBID_RESOURCE_STREAM_CREATED,
        [SIM_STREAM_ENDING] = CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING,
    };
    CUpti_ResourceData data = {resource->context, {resource->stream}, NULL};
    if (resource->event != SIM_DEVICE_FOUND)
        call_back(CUPTI_CB_DOMAIN_RESOURCE, ids[resource->event], &data);
}

void sim_call_back_fatal_error(void)
{
    CUpti_StateData data = {.notification = {CUPTI_ERROR_HARDWARE, "simulated failure"}};
    call_back(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &data);
    subscribed = NULL;
}

void sim_call_back_warning(void)
{
    CUpti_StateData data = {.notification = {CUPTI_ERROR_OUT_OF_MEMORY, "simulated shortage"}};
    call_back(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_WARNING, &data);
}

static CUptiResult subscribe(CUpti_SubscriberHandle *answer, CUpti_CallbackFunc function,
                             void *argument, bool tracer)
{
    if (!answer)
        return CUPTI_ERROR_INVALID_PARAMETER;
    /* Never freed: another thread may be on its way into a callback. */
    CUpti_SubscriberHandle subscriber = sim_allocate(sizeof *subscriber);
    CUpti_SubscriberHandle none = NULL;
    *subscriber = (struct CUpti_Subscriber_st){function, argument};
    bool first = !sim_cupti_settings.prior_subscriber &&
                 atomic_compare_exchange_strong(&subscribed, &none, subscriber);
    CUptiResult result = first ? CUPTI_SUCCESS : CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    if (first)
        *answer = subscriber;
    else
        free(subscriber);
    if (tracer)
        sim_check_subscribe(result);
    /* Starting CUPTI starts the driver, which calls InitializeInjection if it has not yet. */
    sim_driver->inject();
    return result;
}

SIM_EXPORT CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber,
                                      CUpti_CallbackFunc callback, void *userdata)
{
    return subscribe(subscriber, callback, userdata, SIM_ENTER());
}

SIM_EXPORT CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *subscriber,
                                         CUpti_CallbackFunc callback, void *userdata,
                                         CUpti_SubscriberParams *pParams)
{
    CUptiResult result = subscribe(subscriber, callback, userdata, SIM_ENTER());
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED && pParams &&
        pParams->oldSubscriberName)
        snprintf(pParams->oldSubscriberName, pParams->oldSubscriberSize, "another profiler");
    return result;
}

static CUptiResult enable_ids(bool tracer, uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain, uint32_t first, uint32_t end)
{
    if (!subscriber || subscriber != subscribed || first >= end || end > id_count(domain))
        return CUPTI_ERROR_INVALID_PARAMETER;
    for (uint32_t id = first; id < end; id++) {
        enabled[domain][id] = enable;
        if (tracer && enable)
            sim_check_callback_enabled(domain, id);
    }
    return CUPTI_SUCCESS;
}

static CUptiResult enable_all(bool tracer, uint32_t enable, CUpti_SubscriberHandle subscriber)
{
    for (CUpti_CallbackDomain domain = 1; domain < CUPTI_CB_DOMAIN_SIZE; domain++)
        enable_ids(tracer, enable, subscriber, domain, 1, id_count(domain));
    return subscriber && subscriber == subscribed ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

SIM_EXPORT CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                           CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    return enable_ids(SIM_ENTER(), enable, subscriber, domain, cbid, cbid + 1);
}

SIM_EXPORT CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                         CUpti_CallbackDomain domain)
{
    return enable_ids(SIM_ENTER(), enable, subscriber, domain, 1, id_count(domain));
}

SIM_EXPORT CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle subscriber)
{
    return enable_all(SIM_ENTER(), enable, subscriber);
}

SIM_EXPORT CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    CUptiResult result = enable_all(SIM_ENTER(), 0, subscriber);
    if (result == CUPTI_SUCCESS)
        subscribed = NULL;
    return result;
}

SIM_EXPORT CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid,
                                            const char **name)
{
    bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    if (!name || (!runtime && domain != CUPTI_CB_DOMAIN_DRIVER_API) || cbid >= id_count(domain))
        return CUPTI_ERROR_INVALID_PARAMETER;
    *name = runtime ? sim_runtime_names[cbid] : sim_driver_names[cbid];
    return CUPTI_SUCCESS;
}
