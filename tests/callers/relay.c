/* A shared library between a program's own frames. */
void relay(void (*work)(void *), void *argument) {
  work(argument); // in the library
  __asm__ volatile("");
}
