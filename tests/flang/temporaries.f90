! A scalar that a loop uses as a temporary, and that is not made private. Nothing here may ask for a thread's number.
program temporaries
  use checks
  use omp_lib
  implicit none
  integer :: kept(3), teams(3), i, own, arrived, seen, total

  arrived = 0
  total = 10
  own = 0
  !$omp target teams distribute parallel do private(seen) map(arrived) map(from: kept, teams) reduction(+: total)
  do i = 1, 3
    own = i
    ! All three have written it before any reads it, which also shows that they run at once.
    !$omp atomic
    arrived = arrived + 1
    seen = 0
    do while (seen < 3)
      !$omp atomic read
      seen = arrived
    end do
    kept(i) = own
    teams(i) = omp_get_num_teams()
    total = total + i
  end do
  call check(all(kept == [1, 2, 3]), 'each thread has its own')
  call check(all(teams == 3), 'a team for each thread')
  call check(total == 16, 'a reduction over those teams')
  call finish()
end program
