! A few constructs, for tools to hear.
program traced
  implicit none
  real, allocatable :: a(:)
  integer :: step, i
  allocate (a(1000), source=0.0)
  !$omp target data map(a)
  do step = 1, 3
    !$omp target teams distribute parallel do num_teams(2)
    do i = 1, 1000
      a(i) = a(i) + 1
    end do
  end do
  !$omp target update from(a(1:10))
  !$omp target nowait
  a(1) = 0
  !$omp end target
  !$omp taskwait
  !$omp end target data
  if (nint(sum(a)) /= 2997) error stop
end program
