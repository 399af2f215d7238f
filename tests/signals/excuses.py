"""Why each of NVIDIA's calls that is not in the table need not be. Patterns follow cu or cuda."""

# These do submit, order or wait. docs/calls.md lists them.
NOT_RECORDED = {
    "Launch|LaunchGrid|LaunchGridAsync": "obsolete; their kernels are traced, with no call",
    "GraphUpload|StreamAttachMemAsync": "queued on a stream, but they neither wait nor are timed",
    "FabricCpyBatchAsync": "CUPTI has no callback for it",
    "GLMap.*|GLUnmap.*|EGLStream.*|D3D.*Map.*|D3D.*Unmap.*": (
        "for graphics and video; a wait for a frame counts as host code"
    ),
    "FlushGPUDirectRDMAWrites|DeviceFlushGPUDirectRDMAWrites": (
        "they wait for a network card's writes, which counts as host code"
    ),
    "StreamBeginCaptureToCig|StreamEndCaptureToCig": "the work goes to a graphics API's queue",
    "Checkpoint.*": "they suspend a whole process, from outside it",
}
HARMLESS = {
    "Graph.*(Node|Dependencies).*": "edits a graph, and runs nothing",
    "Stream(Get.*|Set.*|CopyAttributes|IsCapturing|UpdateCaptureDependencies)": "a property",
    "DeviceGetNvSciSyncAttributes|GraphicsResourceGetMappedEglFrame": "a property",
    "LogicalEndpointQuery": "a property",
    "Device(Register|Unregister)AsyncNotification": "a callback for the driver's news",
    "EventElapsedTime": "fails rather than wait",
    "MemAddressFree": "frees addresses, with no memory behind them",
    "BinaryFree|EventCreateFromNVNSync": "has a callback id, but no declaration",
}
