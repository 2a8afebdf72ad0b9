// The conformance suite's kernels, for CPU devices, AMD GPUs and the HIP double's twin. kernels.ptx has the same ones.

#ifdef __AMDGPU__
#define KERNEL __attribute__((amdgpu_kernel, visibility("protected")))
#define VARIABLE __attribute__((visibility("protected")))
#else
#define KERNEL
#define VARIABLE
#endif

VARIABLE long total = 5;

// It has more parameters than x86-64 has registers for.
KERNEL void add(long a, long b, long c, long d, long e, long f, long g) { total += a + b + c + d + e + f * g; }

KERNEL void increment(long *cell) { ++*cell; }
