// A libcuda.so.1 that fails in a chosen way: build with -DVERSION, -DVERSION_CODE, -DINIT_CODE, -DGPUS and -DARCH.
#include <string.h>

int cuDriverGetVersion(int* version) {
    *version = VERSION;
    return VERSION_CODE;
}

#ifndef INCOMPLETE
int cuInit(unsigned flags) { return INIT_CODE; }
int cuGetErrorString(int code, const char** text) { return *text = "the driver's own words", 0; }
int cuDeviceGetCount(int* count) { return *count = GPUS, 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char* name, int size, int device) { return strncpy(name, "Stand-in", size), 0; }
int cuDeviceGetAttribute(int* value, int which, int device) {
    *value = which == 75 ? ARCH / 10 : which == 76 ? ARCH % 10 : 1;
    return 0;
}

#define SUCCEEDS(name) \
    int name() { return 0; }
SUCCEEDS(cuDevicePrimaryCtxRetain) SUCCEEDS(cuCtxPushCurrent_v2) SUCCEEDS(cuCtxPopCurrent_v2)
SUCCEEDS(cuModuleLoadDataEx) SUCCEEDS(cuModuleGetFunction) SUCCEEDS(cuFuncSetAttribute) SUCCEEDS(cuLaunchKernel)
SUCCEEDS(cuMemsetD8Async) SUCCEEDS(cuMemcpyDtoHAsync_v2) SUCCEEDS(cuMemHostAlloc) SUCCEEDS(cuStreamIsCapturing)
SUCCEEDS(cuEventCreate) SUCCEEDS(cuEventRecord) SUCCEEDS(cuEventSynchronize)
#endif
