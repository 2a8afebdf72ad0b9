/* Its file name and its variable try to be markup, JSON and terminal commands. */
int main(void) {
  int a[4] = {0};
#line 1 "<img src=x onerror=document.title='hacked'><!--<script>\"\\\033[2J.c"
#pragma omp target map(a[0 : sizeof "</script><b>" / 4])
  a[0] = 1;
  return a[0] != 1;
}
