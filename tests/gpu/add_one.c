/* The kernel of rules.c for AMD, and its twin. */
#ifdef __AMDGPU__
__attribute__((device_kernel, visibility("protected"), amdgpu_flat_work_group_size(1, 256)))
#endif
void add_one(long *value) {
  ++*value;
}
