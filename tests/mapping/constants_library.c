/* Has no directives, so no runtime hears when it is loaded. */
const int library_table[16] = {7};
const struct {
  int values[16];
  const int *address;
} library_relocated = {{7}, library_table};
int library_variable[16];
