/* A mock of what launchers call in the CUDA driver API. It prints each call. */
#include <stdio.h>
#include <string.h>

/* NOLINTBEGIN(readability-identifier-naming): The names are the driver's. */
typedef enum { CUDA_SUCCESS = 0, CUDA_ERROR_INVALID_IMAGE = 200, CUDA_ERROR_NOT_FOUND = 500 } CUresult;
typedef enum { CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8 } CUfunction_attribute;
typedef const char* CUmodule;   /* The image, which is text. */
typedef const char* CUfunction; /* Its name. */
typedef const char* CUstream;

/* The test defines this, since only it knows the parameters. */
static void show_parameters(void** parameters);

static inline CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  *module = (const char*)image;
  return **module ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

static inline CUresult cuModuleUnload(CUmodule module) {
  printf("unload %s\n", module);
  return CUDA_SUCCESS;
}

static inline CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  *function = name;
  return strstr(module, name) ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static inline CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  printf("attribute %d of %s = %d\n", (int)attribute, function, value);
  return CUDA_SUCCESS;
}

static inline CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                                      unsigned by, unsigned bz, unsigned shared, CUstream stream, void** parameters,
                                      void** extra) {
  printf("%s<<<(%u, %u, %u), (%u, %u, %u), %u, %s>>>%s", function, gx, gy, gz, bx, by, bz, shared, stream,
         extra ? " extra" : "");
  show_parameters(parameters);
  return CUDA_SUCCESS;
}
/* NOLINTEND(readability-identifier-naming) */
