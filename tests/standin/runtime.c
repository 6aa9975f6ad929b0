/* The few calls of CUDA's runtime with which PyTorch lists GPUs, answered from the stand-in driver.
 *
 * NVIDIA's own runtime does not accept that driver, so with-gpu preloads this ahead of it where STANDIN_RUNTIME is set.
 * Every other call still reaches NVIDIA's runtime, and fails there.
 */
#include <stddef.h>
#include <string.h>

int cuInit(unsigned flags), cuDeviceGetCount(int *n), cuDeviceGetName(char *s, int n, int i);
int cuDeviceTotalMem_v2(size_t *bytes, int i), cuDeviceComputeCapability(int *major, int *minor, int i);

/* The start of cudaDeviceProp, which is the same from CUDA 10 to 13. */
struct properties { char name[256], identifiers[32]; size_t memory; char limits[64]; int major, minor; };

int cudaGetDeviceCount(int *n) { *n = 0; return cuInit(0) ? cuInit(0) : cuDeviceGetCount(n); }
int cudaGetDevice(int *i) { *i = 0; return 0; }
int cudaSetDevice(int i) { return 0; }
int cudaGetDeviceProperties(struct properties *p, int i) {
  memset(p, 0, sizeof *p);
  cuDeviceGetName(p->name, sizeof p->name, i);
  cuDeviceTotalMem_v2(&p->memory, i);
  return cuDeviceComputeCapability(&p->major, &p->minor, i);
}
int cudaGetDeviceProperties_v2(struct properties *p, int i) { return cudaGetDeviceProperties(p, i); }
