/* The part of libgomp's device runtime that a twin needs. One thread runs each region, as all its teams in turn. */
#include <stdbool.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the names are gcc's.
/* An image has one of these two, and the other stays zero. */
int __gomp_device_num;
struct {
  int device_number, default_device, teams, teams_thread_limit;
} __gomp_additional_icvs;
// NOLINTEND(bugprone-reserved-identifier)

/* The double sets it to the grid and the block. */
unsigned launch_shape[6];
static unsigned team, teams = 1;

int omp_get_device_num(void) { return __gomp_device_num + __gomp_additional_icvs.device_number; }
int omp_is_initial_device(void) { return 0; }
int omp_get_team_num(void) { return (int)team; }
int omp_get_num_teams(void) { return (int)teams; }
int omp_get_thread_num(void) { return 0; }
int omp_get_num_threads(void) { return 1; }

void omp_set_teams_thread_limit(int limit) { __gomp_additional_icvs.teams_thread_limit = limit; }

void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags) { body(data); }

bool GOMP_teams4(unsigned least, unsigned most, unsigned thread_limit, bool is_first) {
  if (is_first) {
    teams = most != 0 && most < launch_shape[0] ? most : launch_shape[0];
    if (teams < least) teams = least;
  } else if (++team == teams) {
    team = 0, teams = 1;
    return false;
  }
  return true;
}
