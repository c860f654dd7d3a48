/* Calls the launcher of `two_stages` (see programs.h) on the mock driver, as C and as C++. */
#include "two_stages.h"

static void show_parameters(void** parameters) {
  printf("(%#lx, %#lx, %d)\n", (unsigned long)*(void**)parameters[0], (unsigned long)*(void**)parameters[1],
         *(int*)parameters[2]);
}

static two_stages_kernels kernels;

static void launch(const char* what, uintptr_t x, int32_t n, uintptr_t workspace, size_t bytes) {
  const int status = two_stages_launch(&kernels, "s", (const float*)x, (float*)0x2000, n, (void*)workspace, bytes);
  printf("%s: %d\n", what, status);
}

int main(void) {
  launch("not loaded", 0x1000, 70, 0x3000, 1280);
  printf("bad image: %d\n", two_stages_load(&kernels, ""));
  printf("other image: %d\n", two_stages_load(&kernels, "other"));
  printf("load: %d\n", two_stages_load(&kernels, "first_kernel second_kernel"));
  printf("workspace: %d\n", (int)two_stages_workspace_bytes(70));
  launch("good", 0x1000, 70, 0x3000, 1280);
  launch("empty", 0, 0, 0, 0);
  launch("negative", 0x1000, -1, 0x3000, 1280);
  launch("overflow", 0x1000, (1 << 29) + 1, 0x3000, SIZE_MAX);
  launch("grid", 0x1000, 65535 * 32 + 1, 0x3000, SIZE_MAX);
  launch("null", 0, 70, 0x3000, 1280);
  launch("misaligned", 0x1004, 70, 0x3000, 1280);
  launch("misaligned workspace", 0x1000, 70, 0x3010, 1280);
  launch("small workspace", 0x1000, 70, 0x3000, 1279);
  return two_stages_unload(&kernels);
}
