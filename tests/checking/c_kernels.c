/* The kernels of c_interface.c. */
void sum(const long *cells, long count, long *total) {
  *total = 0;
  for (long i = 0; i < count; i++) *total += cells[i]; // the read
}
