// Turns the log of launches on for the second of three kernels only.
void __tgt_set_info_flag(unsigned flags);

int main(void) {
  int runs = 0;
  for (int round = 0; round < 3; round++) {
    if (round > 0) __tgt_set_info_flag(round == 1 ? 16 : 0);
#pragma omp target map(runs)
    runs++;
  }
  return runs != 3;
}
