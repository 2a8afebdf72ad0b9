/* The OpenACC part of three.c. Each adds 1 to every cell. */
#pragma once

enum { CELLS = 32 };

void add_with_openacc(long *cells);
void add_on_openacc_queue(long *cells, int queue);
void restart_openacc(void);
