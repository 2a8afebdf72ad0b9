// Each scene has a mistake, which -DMENDED takes out. The argument names the scene.
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef MENDED
#define EITHER(wrong, right) right
#else
#define EITHER(wrong, right) wrong
#endif

struct scene {
  const char *name;
  // Gives whether the result is right.
  int (*play)(void);
};

#define SCENE(name) {#name, name}

static inline int play(const struct scene *scenes, size_t count, const char *name) {
  for (size_t i = 0; name && i < count; i++)
    if (strcmp(name, scenes[i].name) == 0) return puts(scenes[i].play() ? "right" : "wrong") < 0;
  return 2;
}
